//! A client's request, put in the terms of the server's era.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use futures::future::try_join_all;
use indexmap::IndexMap;
use rmcp::model::{CustomRequest, JsonObject, RequestMetaObject};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;
use toolsift_wire::{RawObject, Relayed};

use crate::{
    CallError, Caller, Era, Level,
    caller::{ELICIT, SAMPLE},
    connection::Connection,
    http::ParamHeaders,
};

const MOST_ROUNDS: usize = 100;
/// Before repeating a request that the server put off without asking anything.
const ROUND_PAUSE: Duration = Duration::from_millis(250);
const SET_LEVEL_WAIT: Duration = Duration::from_secs(2);

/// Where a request comes from, and what it brings besides its own parameters.
#[derive(Clone, Default)]
pub struct Origin {
    pub caller: Caller,
    pub meta: JsonObject,
    /// `inputResponses` and `requestState`, where a modern client repeats a request.
    pub retry: JsonObject,
    /// Whether the client will itself repeat a request that ends in `input_required`.
    pub repeats_itself: bool,
}

pub struct Call<'a> {
    pub method: &'a str,
    pub params: &'a [(&'a str, &'a Value)],
    /// For a tool, as its server listed it.
    pub definition: Option<&'a str>,
    pub origin: &'a Origin,
    /// Asked just before it is sent, since connecting may have brought a new listing.
    pub may_go: &'a (dyn Fn() -> bool + Sync),
}

#[derive(Deserialize)]
struct InputRequest {
    method: String,
    #[serde(default)]
    params: Value,
}

pub fn wants_input(result: &RawObject) -> bool {
    result.text("resultType") == Some(r#""input_required""#)
}

impl Connection {
    /// Sends `call`, and again with the client's answers for as long as the server asks for more.
    pub async fn call(&self, call: &Call<'_>) -> Result<RawObject, CallError> {
        let Origin { caller, retry, repeats_itself, .. } = call.origin;
        let is_legacy = self.era() == Era::Legacy;
        // Such a state is not the server's, which would take the call for a new one.
        if retry.contains_key("requestState") && (is_legacy || !repeats_itself) {
            return Err(CallError::Stale);
        }
        if let Some(level) = caller.log_level.filter(|_| is_legacy && self.logs()) {
            Box::pin(self.lower_log_level(level)).await;
        }
        let mut result = self.round(call, retry).await?;
        for _ in 0..MOST_ROUNDS {
            if !wants_input(&result) || *repeats_itself {
                return Ok(result);
            }
            let retry = Box::pin(answers(&result, caller)).await?;
            result = self.round(call, &retry).await.map_err(|error| match error {
                // Earlier rounds were sent, so the call must not start over.
                CallError::NotSent(cause) => CallError::Unanswered(cause.to_string()),
                other => other,
            })?;
        }
        Err(CallError::Unanswered(format!("it still wants more after {MOST_ROUNDS} rounds")))
    }

    async fn round(&self, call: &Call<'_>, retry: &JsonObject) -> Result<RawObject, CallError> {
        let Origin { caller, meta, .. } = call.origin;
        let params = call.params.iter().map(|(key, value)| ((*key).to_owned(), (*value).clone()));
        let params: Value = params.chain(retry.clone()).collect();
        let (mut meta, mut headers) = (meta.clone(), None);
        if self.era() == Era::Modern {
            let key = |name| format!("io.modelcontextprotocol/{name}");
            meta.insert(key("clientCapabilities"), caller.abilities.to_json());
            // A legacy client gets logs without asking for them.
            let unasked = caller.era == Era::Legacy && self.logs();
            let level = caller.log_level.or(unasked.then_some(Level::INFO));
            meta.extend(level.map(|level| (key("logLevel"), level.name().into())));
            let definition = call.definition.filter(|_| !self.has_process);
            headers = definition.map(|tool| ParamHeaders::new(tool, &params["arguments"]));
        }
        let mut request = CustomRequest::new(call.method, Some(params));
        headers.into_iter().for_each(|headers| drop(request.extensions.insert(headers)));
        let sender = (caller, RequestMetaObject::from(meta));
        let result = self.request(request, self.config.timeouts.call, Some(sender)).await?;
        self.answered.store(true, Relaxed);
        Ok(result)
    }

    /// Whether a message for `caller` could be taken for another call's.
    pub fn could_confuse(&self, caller: &Caller) -> bool {
        let may_ask = self.era() == Era::Legacy
            && [ELICIT, SAMPLE].iter().any(|kind| caller.abilities.can_answer(kind, &Value::Null));
        let hears_all = self.handler.switchboard.audience.borrow().listener().is_some();
        (may_ask || (caller.log_level.is_some() && self.logs())) && !hears_all && !self.has_streams
    }

    fn logs(&self) -> bool {
        self.info.capabilities.logging.is_some()
    }

    /// A legacy server has one level for all, so it gets the lowest, and each caller filters.
    async fn lower_log_level(&self, wanted: Level) {
        let mut level = self.log_level.lock().await;
        if level.is_none_or(|level| wanted < level) {
            let params = json!({ "level": wanted.name() });
            let request = CustomRequest::new("logging/setLevel", Some(params));
            let _ = self.request(request, SET_LEVEL_WAIT, None).await;
            *level = Some(wanted);
        }
    }
}

/// Asks the client all that an `input_required` result wants to know.
async fn answers(result: &RawObject, caller: &Caller) -> Result<JsonObject, CallError> {
    let requests: IndexMap<String, InputRequest> = match result.text("inputRequests") {
        Some(_) => result.get("inputRequests").ok_or_else(|| {
            CallError::Unanswered("its `inputRequests` cannot be read".to_owned())
        })?,
        None => IndexMap::new(),
    };
    if requests.is_empty() {
        sleep(ROUND_PAUSE).await;
    }
    let answers = requests.into_iter().map(|(key, InputRequest { method, params })| async move {
        match caller.ask(&key, Relayed::new(method, params)).await {
            Some(Ok(answer)) => Ok((key, answer)),
            Some(Err(error)) => Err(CallError::Unanswered(error.message.into_owned())),
            None => Err(CallError::Unanswered("the client did not answer".to_owned())),
        }
    });
    let answers: JsonObject = try_join_all(answers).await?.into_iter().collect();
    let answers = (!answers.is_empty()).then(|| ("inputResponses".to_owned(), answers.into()));
    let state = result.get("requestState").map(|state| ("requestState".to_owned(), state));
    Ok(answers.into_iter().chain(state).collect())
}
