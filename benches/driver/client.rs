//! An MCP client that does nothing while the clock runs but write a request and find the end of
//! its reply.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::{contender::Contender, http, process::Process};

pub const VERSION: &str = "2025-11-25";
pub const INITIALIZED: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Pipes,
    /// What Node gives a child as its stdin and stdout.
    Sockets,
    Http,
}

impl Transport {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pipes => "pipes",
            Self::Sockets => "sockets",
            Self::Http => "HTTP",
        }
    }
}

pub struct Client {
    wire: Wire,
    pub process: Process,
    last_id: u64,
}

enum Wire {
    Lines { input: Box<dyn Write>, output: BufReader<Box<dyn Read>>, line: Vec<u8> },
    Http(Box<http::Connection>, Runtime),
}

impl Client {
    pub fn start(contender: &Contender, transport: Transport) -> Self {
        let (process, wire) = match transport {
            Transport::Pipes => lines(contender, io::pipe),
            Transport::Sockets => lines(contender, UnixStream::pair),
            Transport::Http => {
                let (process, port) = http::serve(contender);
                return Self::over_http(process, port);
            }
        };
        let mut client = Self { wire, process, last_id: 0 };
        client.request("initialize", hello());
        if let Wire::Lines { input, .. } = &mut client.wire {
            input.write_all(format!("{INITIALIZED}\n").as_bytes()).unwrap();
        }
        client
    }

    pub fn over_http(process: Process, port: u16) -> Self {
        let runtime = http::runtime();
        let connection = runtime.block_on(http::Connection::open(port)).unwrap();
        Self { wire: Wire::Http(connection.into(), runtime), process, last_id: 0 }
    }

    /// The time that the request took, and its result.
    pub fn request(&mut self, method: &str, params: Value) -> (Duration, Value) {
        self.last_id += 1;
        let (id, message) = (self.last_id, request(self.last_id, method, &params));
        let reply = match &mut self.wire {
            Wire::Http(connection, runtime) => runtime.block_on(connection.request(id, &message)),
            Wire::Lines { input, output, line } => {
                exchange(id, message + "\n", input, output, line)
            }
        };
        reply.unwrap_or_else(|error| self.process.fail(format!("{method} {params}: {error}")))
    }

    /// The time that the call took, and its text.
    pub fn call(&mut self, params: Value) -> (Duration, String) {
        let (time, result) = self.request("tools/call", params);
        (time, text(result).unwrap_or_else(|error| self.process.fail(error)))
    }
}

fn lines<R, W>(contender: &Contender, pair: fn() -> io::Result<(R, W)>) -> (Process, Wire)
where
    R: Read + Into<OwnedFd> + 'static,
    W: Write + Into<OwnedFd> + 'static,
{
    let ((stdin, input), (output, stdout)) = (pair().unwrap(), pair().unwrap());
    let mut command = contender.command(None);
    command.stdin(stdin.into()).stdout(stdout.into());
    let output = BufReader::with_capacity(1 << 18, Box::new(output) as Box<dyn Read>);
    let wire = Wire::Lines { input: Box::new(input), output, line: Vec::new() };
    (Process::start(contender, command), wire)
}

fn exchange(
    id: u64,
    message: String,
    input: &mut impl Write,
    output: &mut impl BufRead,
    line: &mut Vec<u8>,
) -> io::Result<(Duration, Value)> {
    let started = Instant::now();
    input.write_all(message.as_bytes())?;
    loop {
        line.clear();
        if output.read_until(b'\n', line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let time = started.elapsed();
        if let Some(result) = result(id, line)? {
            return Ok((time, result));
        }
    }
}

pub fn hello() -> Value {
    json!({ "protocolVersion": VERSION, "capabilities": {}, "clientInfo": { "name": "driver", "version": "1" } })
}

pub fn request(id: u64, method: &str, params: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
}

/// The result in a message, or nothing if that is a notification.
pub fn result(id: u64, message: &[u8]) -> io::Result<Option<Value>> {
    let mut message: Value = serde_json::from_slice(message)?;
    match (message["id"].as_u64(), message.get("result")) {
        (None, None) if message["method"].is_string() => Ok(None),
        (Some(answered), Some(_)) if answered == id => Ok(Some(message["result"].take())),
        _ => Err(io::Error::other(format!(
            "not the result of request {id}: {:.500}",
            message.to_string()
        ))),
    }
}

/// The text of a result that must have succeeded.
pub fn text(mut result: Value) -> io::Result<String> {
    match result.pointer_mut("/content/0/text").map(Value::take) {
        Some(Value::String(text)) if result["isError"] != true => Ok(text),
        // FastMCP's search, when it finds nothing.
        None if result["isError"] != true => Ok(String::new()),
        other => Err(io::Error::other(format!("the call failed: {other:?}"))),
    }
}
