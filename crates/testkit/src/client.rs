use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Write},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc,
};

use serde_json::{Value, json};

use crate::PATIENCE;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    Legacy,
    Modern,
}

/// An MCP client of a child process, or of a gateway on HTTP.
pub struct Client {
    child: Option<Child>,
    stdin: Option<Box<dyn Write + Send>>,
    lines: mpsc::Receiver<String>,
    era: Era,
    capabilities: Value,
    last_id: u64,
    early: HashMap<u64, Reply>,
    pub notifications: Vec<Value>,
    /// The result of the handshake.
    pub greeting: Value,
}

#[derive(Debug)]
pub struct Reply {
    /// As it was written.
    pub line: String,
    /// Null where the line is more than `serde_json` can hold.
    pub message: Value,
}

impl Reply {
    pub fn result(&self) -> &Value {
        &self.message["result"]
    }

    /// The text of a result that must have succeeded.
    #[track_caller]
    pub fn text(&self) -> String {
        assert!(self.result().is_object() && self.result()["isError"] != true, "{}", self.line);
        self.texts()
    }

    /// The text of a result that must have failed.
    #[track_caller]
    pub fn error(&self) -> String {
        assert_eq!(self.result()["isError"], true, "{}", self.line);
        self.texts()
    }

    /// The text of a result, as the JSON that it holds.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    fn texts(&self) -> String {
        let blocks = self.result()["content"].as_array().unwrap().iter();
        blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }
}

impl Client {
    pub fn start(command: Command, era: Era) -> Self {
        Self::start_with(command, era, json!({}))
    }

    pub fn start_with(mut command: Command, era: Era, capabilities: Value) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        let stdin = Box::new(child.stdin.take().unwrap());
        Self::connect(Some(child), stdin, lines, era, capabilities)
    }

    pub(crate) fn connect(
        child: Option<Child>,
        stdin: Box<dyn Write + Send>,
        lines: mpsc::Receiver<String>,
        era: Era,
        capabilities: Value,
    ) -> Self {
        let (early, notifications, greeting) = Default::default();
        let stdin = Some(stdin);
        let mut client = Self {
            child,
            stdin,
            lines,
            era,
            capabilities,
            last_id: 0,
            early,
            notifications,
            greeting,
        };
        let greeting = match era {
            Era::Modern => client.request("server/discover", json!({})),
            Era::Legacy => {
                let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": client.capabilities, "clientInfo": info() });
                let reply = client.request("initialize", hello);
                client.notify("notifications/initialized", json!({}));
                reply
            }
        };
        client.greeting = greeting.result().clone();
        client
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().expect("a client on stdio").id()
    }

    pub fn write(&mut self, line: &str) {
        self.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// Sends a request without waiting, and returns its id.
    pub fn send(&mut self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Modern {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            meta["io.modelcontextprotocol/clientInfo"] = info();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        self.last_id += 1;
        let id = self.last_id;
        self.write(
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string(),
        );
        id
    }

    pub fn receive(&mut self, id: u64) -> Reply {
        loop {
            if let Some(reply) = self.early.remove(&id) {
                return reply;
            }
            self.read(id);
        }
    }

    /// Waits for the child to make a request of its own, answers it, and returns it.
    pub fn answer(&mut self, result: Value) -> Value {
        loop {
            if let Some(request) = self.answer_waiting(|_| result.clone()) {
                return request;
            }
            self.read(0);
        }
    }

    /// Makes a request, and answers those that the child makes meanwhile.
    pub fn request_answering(
        &mut self,
        method: &str,
        params: Value,
        answer: impl Fn(&Value) -> Value,
    ) -> Reply {
        let id = self.send(method, params);
        while !self.early.contains_key(&id) {
            if self.answer_waiting(&answer).is_none() {
                self.read(id);
            }
        }
        self.receive(id)
    }

    fn answer_waiting(&mut self, answer: impl Fn(&Value) -> Value) -> Option<Value> {
        let at = self.notifications.iter().position(|message| message.get("id").is_some())?;
        let request = self.notifications.remove(at);
        let response = json!({ "jsonrpc": "2.0", "id": request["id"], "result": answer(&request) });
        self.write(&response.to_string());
        Some(request)
    }

    /// A line that cannot be parsed is taken as the reply to `awaited`.
    fn read(&mut self, awaited: u64) {
        let line = self.lines.recv_timeout(PATIENCE).expect("a reply");
        assert!(line.starts_with('{'), "stdout holds more than the protocol: {line}");
        let message: Value = serde_json::from_str(&line).unwrap_or_default();
        match message.get("method") {
            Some(_) => self.notifications.push(message),
            None => drop(
                self.early
                    .insert(message["id"].as_u64().unwrap_or(awaited), Reply { line, message }),
            ),
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Reply {
        let id = self.send(method, params);
        self.receive(id)
    }

    /// Calls a tool that the child itself lists.
    pub fn tool(&mut self, name: &str, arguments: Value) -> Reply {
        self.request("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    #[track_caller]
    pub fn search(&mut self, query: &str) -> String {
        self.tool("search_tools", json!({ "query": query })).text()
    }

    /// Sends a call through the gateway without waiting.
    pub fn send_call(&mut self, name: &str, arguments: Value) -> u64 {
        let arguments = json!({ "name": name, "arguments": arguments });
        self.send("tools/call", json!({ "name": "call_tool", "arguments": arguments }))
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Reply {
        let id = self.send_call(name, arguments);
        self.receive(id)
    }

    /// The next message of any kind, until the gateway has no more to say.
    pub fn next_line(&mut self) -> Option<String> {
        let line = self.lines.recv_timeout(PATIENCE);
        assert_ne!(line, Err(mpsc::RecvTimeoutError::Timeout), "a reply is missing");
        line.ok()
    }

    /// Leaves as a client should, by closing stdin.
    pub fn close(&mut self) -> ExitStatus {
        self.stdin = None;
        self.child.as_mut().map(|child| child.wait().unwrap()).unwrap_or_default()
    }

    pub fn kill(&mut self) {
        let _ = self.child.as_mut().map(Child::kill);
        self.close();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.kill();
        }
        self.close();
    }
}

fn info() -> Value {
    json!({ "name": "testkit", "version": "1" })
}
