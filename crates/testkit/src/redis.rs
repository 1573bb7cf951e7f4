use std::{
    fs,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::eventually;

/// The rights that docs/redis.md asks for.
const ACL: &str = "on ~* +@read +@write +@transaction +@connection +eval -@dangerous";

/// A real `redis-server` on loopback, until it is dropped. It saves nothing unless told to `SAVE`.
pub struct Redis {
    folder: TempDir,
    port: String,
    has_tls: bool,
    process: Option<Child>,
}

impl Redis {
    pub const PASSWORD: &str = "canary-redis";

    pub fn plain() -> Self {
        Self::new(false)
    }

    /// With a [certificate](Self::certificate) of its own.
    pub fn tls() -> Self {
        Self::new(true)
    }

    fn new(has_tls: bool) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let folder = tempfile::tempdir().unwrap();
        let mut redis = Self { folder, port: port.to_string(), has_tls, process: None };
        if has_tls {
            let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 \
                -keyout key.pem -out cert.pem -subj /CN=redis -addext subjectAltName=IP:127.0.0.1 \
                -addext basicConstraints=critical,CA:FALSE";
            assert!(redis.command("openssl", request).output().unwrap().status.success());
        }
        redis.start();
        redis
    }

    pub fn url(&self) -> String {
        let scheme = if self.has_tls { "rediss" } else { "redis" };
        format!("{scheme}://toolsift:{}@127.0.0.1:{}", Self::PASSWORD, self.port)
    }

    pub fn certificate(&self) -> PathBuf {
        self.folder.path().join("cert.pem")
    }

    /// Starts it again, on the same port.
    pub fn start(&mut self) {
        let listen = match self.has_tls {
            true => {
                "--tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no --port 0 --tls-port"
            }
            false => "--port",
        };
        let options = format!("--bind 127.0.0.1 --rdbcompression no {listen} {}", self.port);
        let mut server = self.command("redis-server", &options);
        server.args(["--requirepass", Self::PASSWORD, "--save", ""]).stdout(Stdio::null());
        server.args(["--user", "toolsift", &format!(">{}", Self::PASSWORD)]).args(ACL.split(' '));
        self.process = Some(server.spawn().expect("redis-server is not installed"));
        eventually("Redis answers", || self.run(&["PING"]) == "PONG");
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }

    /// Its connections stay open, and nothing is answered.
    pub fn hang(&self) {
        self.signal(Signal::STOP);
    }

    pub fn resume(&self) {
        self.signal(Signal::CONT);
    }

    /// The reply to a command, a line for each value.
    pub fn run(&self, words: &[&str]) -> String {
        let tls = if self.has_tls { "--tls --cacert cert.pem" } else { "" };
        let mut client = self.command("redis-cli", &format!("-p {} {tls}", self.port));
        let output = client.env("REDISCLI_AUTH", Self::PASSWORD).args(words).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// All that it holds, as it would write it to disk.
    pub fn dump(&self) -> String {
        assert_eq!(self.run(&["SAVE"]), "OK");
        String::from_utf8_lossy(&fs::read(self.folder.path().join("dump.rdb")).unwrap())
            .into_owned()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.process.as_ref().unwrap()), signal).unwrap();
    }

    fn command(&self, program: &str, options: &str) -> Command {
        let mut command = Command::new(program);
        command.args(options.split_whitespace());
        command.current_dir(self.folder.path()).env("HOME", self.folder.path());
        command
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}
