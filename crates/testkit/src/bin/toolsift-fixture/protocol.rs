use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    sync::{Mutex, MutexGuard, PoisonError, atomic::AtomicU64},
};

use serde_json::{Value, json};

use crate::{Era, Fault, Options, tools};

const MODERN: &str = "2026-07-28";

/// Writes one line to the client.
pub type Sender<'a> = &'a (dyn Fn(String) + Send + Sync);

pub struct Fixture {
    pub options: Options,
    /// The one HTTP session that is valid.
    pub session: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    pub tools: Vec<Value>,
    /// The rest of the catalogue file.
    pub offers: Value,
    /// The id and the filter of each.
    subscriptions: Vec<(Value, Value)>,
    pub questions: Vec<Option<futures::channel::oneshot::Sender<Value>>>,
    pub capabilities: Value,
    pub roots: Value,
    pub log_level: Value,
    /// Results of the tool `records`, by size.
    pub records: HashMap<usize, String>,
}

pub enum Reply {
    Result(Value),
    /// The text of a result, valid or not.
    Raw(String),
    Error(i64, String),
    Nothing,
}

impl Reply {
    pub fn text(text: &str) -> Self {
        Self::Result(json!({ "content": [{ "type": "text", "text": text }] }))
    }
}

impl Fixture {
    pub fn new(options: Options) -> io::Result<Self> {
        let mut file: Value = match &options.catalog {
            Some(path) => serde_json::from_slice(&fs::read(path)?)?,
            None => json!({}),
        };
        let tools = file.get_mut("tools").map_or_else(tools::built_in, Value::take);
        let state =
            State { tools: serde_json::from_value(tools)?, offers: file, ..State::default() };
        Ok(Self { options, session: AtomicU64::new(1), state: Mutex::new(state) })
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.options.fault.contains(&fault)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn record(&self, event: &str) {
        let Some(path) = &self.options.events else { return };
        let file = fs::OpenOptions::new().create(true).append(true).open(path);
        let _ = file.and_then(|mut file| file.write_all(format!("{event}\n").as_bytes()));
    }

    fn count(&self, event: &str) -> usize {
        let events = self.options.events.as_ref().and_then(|path| fs::read_to_string(path).ok());
        events.unwrap_or_default().lines().filter(|line| *line == event).count()
    }

    pub async fn handle(&self, message: Value, send: Sender<'_>) {
        if message.get("method").is_none() {
            return self.take_answer(message);
        }
        let (id, params) = (&message["id"], &message["params"]);
        let method = message["method"].as_str().unwrap_or_default();
        match method {
            "tools/call" => {
                self.record(&format!("call {}", params["name"].as_str().unwrap_or_default()))
            }
            _ => self.record(method),
        }
        let is_modern = self.options.era == Era::Modern;
        let says_modern = params["_meta"]["io.modelcontextprotocol/protocolVersion"] == MODERN;
        let reply = match method {
            "notifications/initialized" | "notifications/roots/list_changed"
                if self.has(Fault::AskRoots) =>
            {
                self.fetch_roots(send).await
            }
            _ if id.is_null() => Reply::Nothing,
            "server/discover" if self.has(Fault::DieOnProbe) => std::process::exit(1),
            "server/discover" if self.has(Fault::OddErrorOnProbe) => {
                Reply::Error(1, "?".to_owned())
            }
            "tools/list" if self.has(Fault::ListOnlyOnce) && self.count(method) > 1 => {
                Reply::Error(-32603, "busy".to_owned())
            }
            _ if is_modern && !says_modern => Reply::Error(-32022, "only 2026-07-28".to_owned()),
            "server/discover" if is_modern => self.greeting("supportedVersions", json!([MODERN])),
            "initialize" => {
                self.state().capabilities = params["capabilities"].clone();
                self.greeting("protocolVersion", params["protocolVersion"].clone())
            }
            "logging/setLevel" => {
                self.state().log_level = params["level"].clone();
                Reply::Result(json!({}))
            }
            "subscriptions/listen" if is_modern => {
                self.state().subscriptions.push((id.clone(), params["notifications"].clone()));
                let accepted = json!({ "notifications": params["notifications"] });
                self.notify("notifications/subscriptions/acknowledged", accepted, send);
                Reply::Nothing
            }
            "tools/list" => self.page(&params["cursor"]),
            "tools/call" if params["name"] == "chaos" => self.chaos(id, params, send).await,
            "tools/call" => self.call(params, send).await,
            _ => self
                .offer(method, params)
                .unwrap_or(Reply::Error(-32601, "Method not found".to_owned())),
        };
        let (key, text) = match reply {
            Reply::Result(mut result) => {
                if is_modern {
                    result["resultType"] = "complete".into();
                }
                if is_modern && method != "tools/call" {
                    (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
                }
                ("result", result.to_string())
            }
            Reply::Raw(text) => ("result", text),
            Reply::Error(code, message) => {
                ("error", json!({ "code": code, "message": message }).to_string())
            }
            Reply::Nothing => return,
        };
        let is_misaddressed = key == "error" && self.has(Fault::MisaddressErrors);
        let id = if is_misaddressed { &json!("server-error") } else { id };
        send(format!(r#"{{"jsonrpc":"2.0","id":{id},"{key}":{text}}}"#));
    }

    /// Sends what a modern client gets only by subscribing.
    pub fn notify(&self, method: &str, mut params: Value, send: Sender) {
        let is_for_it = |filter: &Value| {
            method.ends_with("acknowledged")
                || method.ends_with("updated") == filter.get("resourceSubscriptions").is_some()
        };
        match self.state().subscriptions.iter().rfind(|(_, filter)| is_for_it(filter)) {
            Some((id, _)) => {
                params["_meta"] = json!({ "io.modelcontextprotocol/subscriptionId": id })
            }
            None if self.options.era == Era::Modern => return,
            None => {}
        }
        send(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    fn greeting(&self, key: &str, version: Value) -> Reply {
        let mut greeting = json!({
            key: version,
            "capabilities": { "tools": { "listChanged": true }, "logging": {} },
            "serverInfo": { "name": "fixture", "version": "1" },
        });
        let offers = &self.state().offers;
        if offers.get("resources").is_some() {
            let capabilities = &mut greeting["capabilities"];
            capabilities["resources"] = json!({ "subscribe": true });
            (capabilities["prompts"], capabilities["completions"]) = (json!({}), json!({}));
        }
        if let instructions @ Value::String(_) = &offers["instructions"] {
            greeting["instructions"] = instructions.clone();
        }
        Reply::Result(greeting)
    }

    fn page(&self, cursor: &Value) -> Reply {
        let tools = &self.state().tools;
        let start: usize = cursor.as_str().and_then(|cursor| cursor.parse().ok()).unwrap_or(0);
        let end = tools.len().min(start + self.options.page_size);
        let mut page = json!({ "tools": tools.get(start..end) });
        if end < tools.len() || self.has(Fault::RepeatCursor) {
            page["nextCursor"] = end.to_string().into();
        }
        Reply::Result(page)
    }
}
