//! Three replicas on one Redis, behind nginx with the config that we ship.

use std::{
    net::TcpStream,
    process::{Child, Command},
    sync::atomic::{AtomicU8, Ordering::Relaxed},
};

use toolsift_testkit::{Home, Listening, Redis, eventually};

use crate::home;

const NGINX_CONF: &str = include_str!("../../../config/nginx.conf");
const AFFINITY: &str = "hash $http_authorization consistent;";
/// Enough that each replica is almost sure to get one.
const MOST_USERS: usize = 60;

pub struct Cluster {
    pub replicas: Vec<Listening>,
    homes: [Home; 3],
    balancers: Vec<Nginx>,
    pub redis: Redis,
    /// Has the config that all share, and the fixtures' events.
    pub servers: Home,
    /// The opening of its loopback addresses, so that tests can run side by side.
    network: String,
}

struct Nginx(Child);

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Cluster {
    /// `servers` must have the built-in fixture as `s`.
    pub fn start(servers: Home) -> Self {
        static NETWORKS: AtomicU8 = AtomicU8::new(1);
        let network = format!("127.0.{}", NETWORKS.fetch_add(1, Relaxed));
        let redis = Redis::plain();
        let config = format!("store = {:?}\n{}", redis.url(), servers.read("config.toml"));
        servers.write("config.toml", config);
        servers.configure("[http]\ndrain_delay = \"2s\"\ndrain_timeout = \"1h\"");
        servers.ok(&["index"]);
        let homes = [(); 3].map(|()| home());
        let (replicas, balancers) = Default::default();
        let mut cluster = Self { replicas, homes, balancers, redis, servers, network };
        cluster.replicas = (0..3).map(|number| cluster.run(number)).collect();
        cluster
    }

    /// Starts a replica again, with nothing left of its files, as in a new container.
    pub fn replace(&mut self, number: usize) {
        self.homes[number] = home();
        self.replicas[number] = self.run(number);
    }

    fn run(&self, number: usize) -> Listening {
        let (home, config) = (&self.homes[number], self.servers.path("config.toml"));
        let address = format!("{}.{}:8080", self.network, number + 1);
        let mut command = home.command(&["serve", "--http", &address, "--config"]);
        command.arg(config).env("TOOLSIFT_HTTP_TOKEN", "the-same-on-every-replica");
        command.env("REPLICA", number.to_string());
        home.listen_with(command).with_token("the-same-on-every-replica")
    }

    pub fn balancer(&mut self, has_affinity: bool) -> Listening {
        let Self { network, servers, .. } = self;
        let number = 10 + self.balancers.len();
        let (address, folder) = (format!("{network}.{number}:8080"), format!("nginx-{number}"));
        let changes = [
            (AFFINITY, if has_affinity { AFFINITY } else { "" }),
            ("listen 8080", &format!("listen {address}")),
            ("toolsift-", &format!("{network}.")),
            ("/tmp/", ""),
            // It stays below `drain_delay`, which is shorter here.
            ("keepalive_timeout 4s", "keepalive_timeout 1s"),
        ];
        let conf = changes.iter().fold(NGINX_CONF.to_owned(), |conf, (old, new)| {
            assert!(conf.contains(old), "nginx.conf lacks {old}");
            conf.replace(old, new)
        });
        let conf = servers.write(&format!("{folder}/nginx.conf"), conf);
        let mut nginx = Command::new("nginx");
        nginx.arg("-c").arg(conf).arg("-p").arg(servers.path(&folder)).args(["-e", "stderr"]);
        nginx.args(["-g", "daemon off; master_process off; user root;"]);
        self.balancers.push(Nginx(nginx.spawn().expect("nginx is not installed")));
        eventually("nginx listens", || TcpStream::connect(&address).is_ok());
        self.replicas[0].at(&address)
    }
}

/// The config of a team, and its members' tokens.
pub fn team() -> (Home, Vec<String>) {
    let servers = home();
    servers.server("s", &[]).configure("shared = true");
    let tokens = Vec::from_iter((0..MOST_USERS).map(|user| format!("the-token-of-user-{user}")));
    for (user, token) in tokens.iter().enumerate() {
        let hash = toolsift_config::TokenHash::of(token);
        servers.configure(&format!("[identities.u{user}]\ntoken_sha256 = [\"{hash}\"]"));
        servers.configure("requests_per_minute = 1000000");
    }
    (servers, tokens)
}
