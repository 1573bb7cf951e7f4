//! The built-in tools. Any other tool answers as `echo` does.

use std::{
    process::{Command, Stdio},
    sync::atomic::Ordering::Relaxed,
    time::Duration,
};

use serde_json::{Value, json};
use toolsift_testkit::records;

use crate::protocol::{Fixture, Reply, Sender};

pub fn built_in() -> Value {
    let tools = [
        ("echo", "Returns the request that it got."),
        ("raw", "Answers with `result`, written out exactly as given."),
        ("bytes", "Returns `size` bytes of text."),
        ("wait", "Answers once `file` exists."),
        ("progress", "Reports progress `steps` times, `pause` milliseconds apart."),
        ("fail", "Answers with a JSON-RPC error of `code`."),
        ("crash", "Exits without answering."),
        ("process", "Returns the process id, the directory and the environment."),
        ("spawn", "Starts a child that ignores SIGTERM, and returns its id."),
        ("add_tool", "Adds a tool called `name`, and announces the change."),
        ("http_status", "Answers with the HTTP `status`."),
        ("expire_session", "Forgets the HTTP session."),
        ("ask", "Puts `questions` to the client."),
        ("log", "Logs `data`."),
        ("client", "Returns what is known of the client."),
        ("touch", "Announces an update of `uri`."),
    ];
    tools.into_iter().map(|(name, description)| tool(name, description)).collect()
}

fn tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

impl Fixture {
    pub async fn call(&self, params: &Value, send: Sender<'_>) -> Reply {
        let word = |key: &str| params["arguments"][key].as_str().unwrap_or_default();
        let number = |key: &str| params["arguments"][key].as_i64().unwrap_or_default();
        if let Some(serial) = params["arguments"]["serial"].as_u64() {
            self.record(&format!("serial {serial}"));
        }
        let text = match params["name"].as_str().unwrap_or_default() {
            "raw" => return Reply::Raw(word("result").to_owned()),
            "records" => return self.records(number("size") as usize),
            "fail" => return Reply::Error(number("code"), "the fixture says no".to_owned()),
            "ask" => return self.ask(params, send).await,
            "log" => return self.log(params, send).await,
            "client" => return self.client(params),
            "touch" => {
                self.notify("notifications/resources/updated", json!({ "uri": word("uri") }), send);
                "touched".to_owned()
            }
            "bytes" => "x".repeat(number("size") as usize),
            "wait" => {
                crate::wait_for(word("file").as_ref()).await;
                word("file").to_owned()
            }
            "progress" => {
                for step in 1..=number("steps") {
                    tokio::time::sleep(Duration::from_millis(number("pause") as u64)).await;
                    let report = json!({ "progressToken": params["_meta"]["progressToken"], "progress": step, "message": word("message") });
                    send(json!({ "jsonrpc": "2.0", "method": "notifications/progress", "params": report }).to_string());
                }
                "done".to_owned()
            }
            "crash" => {
                eprintln!("out of cheese");
                std::process::exit(7)
            }
            "process" => {
                let (pid, env) = (std::process::id(), Value::from_iter(std::env::vars()));
                json!({ "pid": pid, "cwd": std::env::current_dir().ok(), "env": env }).to_string()
            }
            "spawn" => {
                let mut child = Command::new("sh");
                child.args(["-c", "trap '' TERM; exec sleep 600"]).stdin(Stdio::null());
                child.spawn().map_or_else(|error| error.to_string(), |child| child.id().to_string())
            }
            "add_tool" => {
                self.state().tools.push(tool(word("name"), "Was added later."));
                self.notify("notifications/tools/list_changed", json!({}), send);
                "added".to_owned()
            }
            "expire_session" => self.session.fetch_add(1, Relaxed).to_string(),
            _ => params.to_string(),
        };
        Reply::text(&text)
    }

    /// Each size is encoded once, so that a benchmark times the proxy and not the server.
    fn records(&self, size: usize) -> Reply {
        let encode =
            || json!({ "content": [{ "type": "text", "text": records(size) }] }).to_string();
        Reply::Raw(self.state().records.entry(size).or_insert_with(encode).clone())
    }
}
