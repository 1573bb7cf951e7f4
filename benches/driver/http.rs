//! One client's connection and legacy session. The HTTP is written by hand, since a library's
//! tasks and buffers would take processor time from the servers that are measured.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    process::Stdio,
    time::{Duration, Instant},
};

use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    runtime::{Builder, Runtime},
};
use toolsift_testkit::eventually;

use crate::{
    client::{self, INITIALIZED, VERSION},
    contender::Contender,
    process::Process,
};

pub const TOKEN: &str = "a-token-that-guards-only-a-benchmark";

pub fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

/// Starts a contender, and waits until it listens.
pub fn serve(contender: &Contender) -> (Process, u16) {
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
    let mut command = contender.command(Some(port));
    command.stdin(Stdio::null()).stdout(Stdio::null());
    let mut process = Process::start(contender, command);
    eventually(&format!("{} listens", contender.name), || {
        if process.has_ended() {
            process.fail("it ended before it listened");
        }
        std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
    });
    (process, port)
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    /// Of every request, but for its length.
    head: String,
    has_session: bool,
    line: String,
    body: Vec<u8>,
}

impl Connection {
    pub async fn open(port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
        stream.set_nodelay(true)?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\nauthorization: Bearer {TOKEN}\r\n\
             content-type: application/json\r\naccept: application/json, text/event-stream\r\n\
             mcp-protocol-version: {VERSION}\r\n"
        );
        let (stream, (line, body)) = (BufReader::new(stream), Default::default());
        let mut connection = Self { stream, head, has_session: false, line, body };
        connection.request(0, &client::request(0, "initialize", &client::hello())).await?;
        connection.post(INITIALIZED).await?;
        Ok(connection)
    }

    /// The time that the request took, and its result.
    pub async fn request(&mut self, id: u64, message: &str) -> io::Result<(Duration, Value)> {
        let time = self.post(message).await?;
        let reply = if self.body.starts_with(b"{") {
            &self.body[..]
        } else {
            let mut lines = self.body.rsplit(|byte| *byte == b'\n');
            lines.find_map(|line| line.strip_prefix(b"data:")).unwrap_or_default()
        };
        Ok((time, client::result(id, reply)?.ok_or(io::ErrorKind::UnexpectedEof)?))
    }

    /// Leaves the response in `body`. The time ends with its last byte, which is when a client
    /// has the reply, even if an event stream is closed later.
    async fn post(&mut self, message: &str) -> io::Result<Duration> {
        let request = format!("{}content-length: {}\r\n\r\n{message}", self.head, message.len());
        self.body.clear();
        let started = Instant::now();
        self.stream.write_all(request.as_bytes()).await?;
        if let Some(length) = self.read_head().await? {
            self.read_body(length).await?;
            return Ok(started.elapsed());
        }
        let mut time = started.elapsed();
        loop {
            // A server without TCP_NODELAY would wait 40 ms for this acknowledgement.
            self.stream.get_ref().set_quickack(true)?;
            let length =
                u64::from_str_radix(self.read_line().await?, 16).map_err(io::Error::other)?;
            self.read_body(length).await?;
            if length > 0 {
                time = started.elapsed();
            }
            self.read_line().await?;
            if length == 0 {
                return Ok(time);
            }
        }
    }

    /// The length of the body, unless it comes in chunks.
    async fn read_head(&mut self) -> io::Result<Option<u64>> {
        let status = self.read_line().await?;
        if !status.starts_with("HTTP/1.1 20") {
            return Err(io::Error::other(status.to_owned()));
        }
        let mut length = None;
        while !self.read_line().await?.is_empty() {
            let (name, value) = self.line.split_once(':').unwrap_or_default();
            if name.eq_ignore_ascii_case("content-length") {
                length = value.trim().parse().ok();
            } else if !self.has_session && name.eq_ignore_ascii_case("mcp-session-id") {
                self.head += &self.line;
                self.has_session = true;
            }
        }
        Ok(length)
    }

    async fn read_line(&mut self) -> io::Result<&str> {
        self.line.clear();
        match self.stream.read_line(&mut self.line).await? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(self.line.trim_end()),
        }
    }

    async fn read_body(&mut self, length: u64) -> io::Result<()> {
        let start = self.body.len();
        self.body.reserve(length as usize);
        let mut rest = (&mut self.stream).take(length);
        while rest.limit() > 0 && rest.read_buf(&mut self.body).await? > 0 {}
        match (self.body.len() - start) as u64 == length {
            true => Ok(()),
            false => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
