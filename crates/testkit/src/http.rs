//! A gateway that serves HTTP, and just enough of a client for it.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpStream},
    process::{Child, Command},
    sync::{Arc, Mutex, mpsc},
    time::Instant,
};

use serde_json::{Value, json};

use crate::{Client, Era, Home, PATIENCE, eventually};

/// Runs until it and all its clients are dropped.
#[derive(Clone)]
pub struct Listening {
    process: Arc<Mutex<Process>>,
    pub address: String,
    pub token: String,
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        if !matches!(self.0.try_wait(), Ok(None)) {
            return;
        }
        // SIGTERM would wait for the calls under way.
        #[cfg(unix)]
        let _ = rustix::process::kill_process(
            rustix::process::Pid::from_child(&self.0),
            rustix::process::Signal::INT,
        );
        #[cfg(not(unix))]
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct HttpResponse {
    pub status: u16,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    body: BufReader<TcpStream>,
}

impl Home {
    /// Starts `serve --http 0` with these options. Its stderr is the file `http.log`.
    pub fn listen(&self, options: &[&str]) -> Listening {
        self.listen_with(self.command(&[&["serve", "--http", "0"], options].concat()))
    }

    /// Makes a token with `toolsift token`: a name, and its options.
    pub fn token(&self, arguments: &[&str]) -> String {
        self.ok(&[&["token"], arguments].concat()).trim().to_owned()
    }

    /// The token is the stored one. For another, use [`Listening::with_token`].
    pub fn listen_with(&self, mut command: Command) -> Listening {
        let mut process =
            Process(command.stderr(File::create(self.path("http.log")).unwrap()).spawn().unwrap());
        let mut address = None;
        eventually("the gateway listens", || {
            let log = self.read("http.log");
            assert!(process.0.try_wait().unwrap().is_none(), "{log}");
            let url = log.split_once("http://").and_then(|(_, rest)| rest.split_once("/mcp"));
            address = url.map(|(address, _)| address.to_owned());
            address.is_some()
        });
        let token = self.read("state/http-token-v1").trim().to_owned();
        Listening { process: Arc::new(process.into()), address: address.unwrap(), token }
    }
}

impl Listening {
    pub fn pid(&self) -> u32 {
        self.process.lock().unwrap().0.id()
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: rustix::process::Signal) {
        let process = rustix::process::Pid::from_child(&self.process.lock().unwrap().0);
        rustix::process::kill_process(process, signal).unwrap();
    }

    /// Waits for it to exit. There is no status if a signal killed it.
    pub fn exit_code(&self) -> Option<i32> {
        let status = || self.process.lock().unwrap().0.try_wait().unwrap();
        eventually("the gateway exits", || status().is_some());
        status()?.code()
    }

    /// The same client, for a proxy or another port.
    pub fn at(&self, address: &str) -> Self {
        Self { address: address.to_owned(), ..self.clone() }
    }

    /// The same gateway, for the holder of `token`.
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.to_owned(), ..self.clone() }
    }

    /// The status and the body.
    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> (u16, String) {
        let mut response = HttpResponse::read(self.send_to("GET", path, headers, "")).unwrap();
        (response.status, io::read_to_string(&mut response.body).unwrap())
    }

    pub fn client(&self, era: Era) -> Client {
        self.client_with(era, json!({}))
    }

    /// Cancelling a modern request closes its connection, and leaving ends the session.
    pub fn client_with(&self, era: Era, capabilities: Value) -> Client {
        let (sender, lines) = mpsc::channel();
        let poster =
            Poster { gateway: self.clone(), era, session: None, open: HashMap::new(), sender };
        Client::connect(None, Box::new(poster), lines, era, capabilities)
    }

    /// Sends a request without waiting. `headers` replace the usual ones; an empty one is left out.
    pub fn send(&self, method: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
        self.send_to(method, "/mcp", headers, body)
    }

    fn send_to(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> TcpStream {
        let (bearer, length) = (format!("Bearer {}", self.token), body.len().to_string());
        let usual = [
            ("Host", self.address.as_str()),
            ("Authorization", &bearer),
            ("Accept", "application/json, text/event-stream"),
            ("Content-Type", "application/json"),
            ("Content-Length", &length),
        ];
        let usual = usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name));
        let headers = usual.chain(headers).filter(|(_, value)| !value.is_empty());
        let headers: String = headers.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // In HTTP/1.0 a body is never chunked.
        let request = format!("{method} {path} HTTP/1.0\r\n{headers}\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn request(&self, method: &str, headers: &[(&str, &str)], body: &str) -> HttpResponse {
        HttpResponse::read(self.send(method, headers, body)).expect("a response")
    }
}

impl HttpResponse {
    pub fn read(stream: TcpStream) -> Option<Self> {
        let mut body = BufReader::new(stream);
        let mut lines = body.by_ref().lines().map_while(Result::ok);
        let status = lines.next()?.split(' ').nth(1)?.parse().ok()?;
        let header = |line: String| line.split_once(": ").map(|(a, b)| (a.into(), b.into()));
        let headers = lines.map_while(header).collect();
        Some(Self { status, headers, body })
    }

    /// The body, once it has ended. A stream's comments would keep a read from timing out.
    pub fn rest(self) -> String {
        let deadline = Instant::now() + PATIENCE;
        let lines = self.body.lines().map(Result::unwrap);
        lines.inspect(|_| assert!(Instant::now() < deadline, "it never ended")).collect()
    }

    /// Each message as it arrives, from JSON or from a stream.
    pub fn messages(self) -> impl Iterator<Item = String> {
        let lines = self.body.lines().map_while(Result::ok);
        let lines = lines.filter(|line| !line.is_empty() && !line.starts_with(':'));
        lines.map(|line| line.strip_prefix("data: ").map(str::to_owned).unwrap_or(line))
    }
}

/// Posts each line that a [`Client`] writes.
struct Poster {
    gateway: Listening,
    era: Era,
    session: Option<String>,
    /// The connection of each request, for as long as it is being read.
    open: HashMap<String, std::sync::Weak<TcpStream>>,
    sender: mpsc::Sender<String>,
}

impl Poster {
    fn send(&self, method: &str, message: &Value, body: &str) -> TcpStream {
        let params = &message["params"];
        let name = params["name"].as_str().or(params["uri"].as_str());
        let headers = match (self.era, &self.session) {
            (Era::Legacy, None) => vec![],
            (Era::Legacy, Some(id)) => {
                vec![("MCP-Protocol-Version", "2025-11-25"), ("Mcp-Session-Id", id)]
            }
            (Era::Modern, _) => vec![
                ("MCP-Protocol-Version", "2026-07-28"),
                ("Mcp-Method", message["method"].as_str().unwrap_or_default()),
                ("Mcp-Name", name.unwrap_or_default()),
            ],
        };
        self.gateway.send(method, &headers, body)
    }

    fn forward(
        &self,
        response: impl FnOnce() -> Option<HttpResponse> + Send + 'static,
        held: impl Send + 'static,
    ) {
        let sender = self.sender.clone();
        std::thread::spawn(move || {
            let _held = held;
            response()?.messages().try_for_each(|line| sender.send(line)).ok()
        });
    }

    fn post(&mut self, line: &str) {
        let message: Value = serde_json::from_str(line).unwrap_or_default();
        if self.era == Era::Modern && message["method"] == "notifications/cancelled" {
            let open = self.open.remove(&message["params"]["requestId"].to_string());
            return drop(
                open.and_then(|open| open.upgrade()).map(|it| it.shutdown(Shutdown::Both)),
            );
        }
        let stream = self.send("POST", &message, line);
        let is_request = message.get("id").is_some() && message.get("method").is_some();
        if is_request && message["method"] != "initialize" {
            let handle = Arc::new(stream.try_clone().unwrap());
            self.open.insert(message["id"].to_string(), Arc::downgrade(&handle));
            return self.forward(|| HttpResponse::read(stream), handle);
        }
        let response = HttpResponse::read(stream).expect("a response");
        if let Some(id) = response.headers.get("mcp-session-id") {
            self.session = Some(id.clone());
            let unrelated = HttpResponse::read(self.send("GET", &Value::Null, ""));
            self.forward(|| unrelated, ());
        }
        self.forward(|| Some(response), ());
    }
}

impl Write for Poster {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.post(str::from_utf8(line).unwrap().trim_end());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Poster {
    fn drop(&mut self) {
        if self.session.is_some() && !std::thread::panicking() {
            HttpResponse::read(self.send("DELETE", &Value::Null, ""));
        }
        for stream in self.open.values().filter_map(|stream| stream.upgrade()) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
