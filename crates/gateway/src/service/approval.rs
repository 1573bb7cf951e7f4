//! Asking the user, through the client, whether a call may go ahead.

use std::{
    collections::VecDeque,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use rmcp::{
    RoleServer,
    model::{CustomRequest, JsonObject, ServerRequest},
    service::{PeerRequestOptions, RequestContext},
};
use serde_json::{Value, json};
use toolsift_wire::RawResult;

use crate::CallRequest;

const PATIENCE: Duration = Duration::from_secs(30 * 60);
const MOST_OPEN: usize = 1024;
/// The key of our one question in `inputRequests`.
const KEY: &str = "approval";

pub(super) fn can_ask(context: &RequestContext<RoleServer>) -> bool {
    let elicitation =
        context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    elicitation.is_some_and(|modes| modes.supports_form())
}

fn form(question: &str) -> Value {
    json!({ "message": question, "requestedSchema": { "type": "object", "properties": {} } })
}

fn is_yes(answer: &Value) -> bool {
    answer["action"] == "accept"
}

/// A legacy client answers while the call waits.
pub(super) async fn ask_now(question: &str, context: &RequestContext<RoleServer>) -> bool {
    let request = ServerRequest::CustomRequest(CustomRequest::new(
        "elicitation/create",
        Some(form(question)),
    ));
    let answer = async {
        let options = PeerRequestOptions::with_timeout(PATIENCE);
        context.peer.send_request_with_option(request, options).await?.await_response().await
    };
    answer.await.is_ok_and(|answer| is_yes(&json!(answer)))
}

/// A modern client is sent away with the question, and repeats the call with the answer.
#[derive(Default)]
pub(super) struct OpenQuestions(Mutex<VecDeque<Question>>);

struct Question {
    handle: String,
    /// Of the tool and its arguments, so that a yes serves no other call.
    call: blake3::Hash,
    asked: Instant,
}

fn digest(request: &CallRequest) -> blake3::Hash {
    let mut call = json!([request.name, request.arguments]);
    // A client may put the keys in another order when it repeats the call.
    call.sort_all_objects();
    blake3::hash(call.to_string().as_bytes())
}

impl OpenQuestions {
    pub fn ask(&self, question: &str, request: &CallRequest) -> Option<RawResult> {
        let mut random = [0; blake3::OUT_LEN];
        getrandom::fill(&mut random).ok()?;
        let handle = blake3::Hash::from(random).to_string();
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        open.truncate(MOST_OPEN - 1);
        open.push_front(Question {
            handle: handle.clone(),
            call: digest(request),
            asked: Instant::now(),
        });
        Some(RawResult::from(&json!({
            "resultType": "input_required",
            "inputRequests": { KEY: { "method": "elicitation/create", "params": form(question) } },
            "requestState": handle,
        })))
    }

    /// The answer in `params`, if it is to a question about this very call. It counts once.
    pub fn answer(&self, params: &JsonObject, request: &CallRequest) -> Option<bool> {
        let (handle, answer) =
            (params.get("requestState")?, params.get("inputResponses")?.get(KEY)?);
        let mut open = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let position = open.iter().position(|question| *handle == question.handle)?;
        let question = open.remove(position)?;
        (question.call == digest(request) && question.asked.elapsed() < PATIENCE)
            .then(|| is_yes(answer))
    }
}
