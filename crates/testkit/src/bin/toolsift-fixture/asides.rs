//! Tools that turn to the client before they answer.

use std::time::Duration;

use futures::channel::oneshot;
use serde_json::{Value, json};

use crate::{
    Era,
    protocol::{Fixture, Reply, Sender},
};

const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

impl Fixture {
    /// Returns the client's whole response.
    pub async fn request(&self, method: &Value, params: &Value, send: Sender<'_>) -> Value {
        let (answer, answered) = oneshot::channel();
        let id = {
            let questions = &mut self.state().questions;
            questions.push(Some(answer));
            questions.len() - 1
        };
        send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string());
        answered.await.unwrap_or_default()
    }

    pub fn take_answer(&self, response: Value) {
        let id = response["id"].as_u64().unwrap_or(u64::MAX) as usize;
        let waiting = self.state().questions.get_mut(id).and_then(Option::take);
        let _ = waiting.map(|answer| answer.send(response));
    }

    /// Asks each of `questions` in turn, and returns the answers.
    pub async fn ask(&self, call: &Value, send: Sender<'_>) -> Reply {
        let arguments = &call["arguments"];
        let state = call["requestState"].as_str().unwrap_or("[]");
        let mut answers: Vec<Value> = serde_json::from_str(state).unwrap_or_default();
        answers.extend(call["inputResponses"].get("q").cloned());
        for question in arguments["questions"].as_array().into_iter().flatten().skip(answers.len())
        {
            if self.options.era == Era::Modern {
                return Reply::Raw(
                    json!({
                        "resultType": "input_required",
                        "inputRequests": { "q": question },
                        "requestState": json!(answers).to_string(),
                    })
                    .to_string(),
                );
            }
            let response = self.request(&question["method"], &question["params"], send).await;
            answers.push(response.get("result").unwrap_or(&response["error"]).clone());
        }
        Reply::text(&json!(answers).to_string())
    }

    /// Logs `data` at three levels, whichever was asked for, and returns the one that was.
    pub async fn log(&self, call: &Value, send: Sender<'_>) -> Reply {
        for level in ["debug", "info", "error"] {
            let params = json!({ "level": level, "data": call["arguments"]["data"] });
            let method = "notifications/message";
            send(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let level = call["_meta"].get("io.modelcontextprotocol/logLevel").cloned();
        Reply::text(&level.unwrap_or(self.state().log_level.clone()).to_string())
    }

    /// What the client says that it can do, and the roots that it gave unasked by any call.
    pub fn client(&self, call: &Value) -> Reply {
        let state = self.state();
        let capabilities = call["_meta"].get(CAPABILITIES).unwrap_or(&state.capabilities);
        Reply::text(&json!({ "capabilities": capabilities, "roots": state.roots }).to_string())
    }

    pub async fn fetch_roots(&self, send: Sender<'_>) -> Reply {
        if self.state().capabilities.get("roots").is_some() {
            let response = self.request(&"roots/list".into(), &json!({}), send).await;
            self.state().roots = response["result"]["roots"].clone();
        }
        Reply::Nothing
    }
}
