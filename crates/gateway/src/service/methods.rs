//! What each request of a client does.
//!
//! A future is as large as its largest branch, and is copied as it is handed on. So here and on
//! the call path, the branches that a plain call does not take are boxed.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{ErrorCode, JsonObject},
};
use serde_json::{Value, json};
use toolsift_downstream::{ELICIT, Era, Origin};

use super::exchange::Reply;
use crate::{
    CallFailure, CallRequest, Gateway, ReadRequest, SearchRequest, ToolResult,
    call::Route,
    tools::{CALL_READONLY_TOOL, CALL_TOOL, READ_RESULT, RUN_SCRIPT, SEARCH_TOOLS},
};

/// The error with which a legacy server sends the user to a web page.
const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

impl Gateway {
    pub(super) async fn answer(
        self: Arc<Self>,
        method: String,
        mut params: JsonObject,
        origin: Origin,
    ) -> Reply {
        let settings = self.published.current().settings.clone();
        let masker = &settings.masker;
        let reply = async {
            if method == "tools/call" {
                return self.run_tool(params, origin).await;
            }
            let unmasked = params.values_mut().try_for_each(|value| masker.unmask(value));
            unmasked.map_err(|cause| ErrorData::invalid_params(cause.to_string(), None))?;
            let result = match method.as_str() {
                "prompts/get" => Box::pin(self.get_prompt(&params, &origin)).await?,
                "resources/read" => Box::pin(self.read_resource(&params, &origin)).await?,
                "completion/complete" => Box::pin(self.complete(&params, &origin)).await?,
                _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method.clone(), None)),
            };
            Ok(crate::era::fit(masker.mask_result(result), &method, origin.caller.era))
        };
        reply.await.map_err(|mut error| {
            error.data.iter_mut().for_each(|data| masker.mask_value(data));
            ErrorData { message: masker.mask(&error.message).into_owned().into(), ..error }
        })
    }

    async fn run_tool(self: &Arc<Self>, mut params: JsonObject, origin: Origin) -> Reply {
        let arguments = params.swap_remove("arguments").unwrap_or_default();
        let tool = params.get("name").and_then(Value::as_str).unwrap_or_default();
        let (era, snapshot) = (origin.caller.era, self.published.current());
        let (direct, is_passthrough) = (snapshot.direct_tool(tool), snapshot.is_passthrough);
        drop(snapshot);
        let (request, route) = match (direct, tool) {
            (Some(name), _) if is_passthrough => {
                (CallRequest::new(name, arguments), Route::Passthrough)
            }
            (_, SEARCH_TOOLS) => {
                let search = async { self.search(SearchRequest::parse(arguments)?).await };
                let reply =
                    Box::pin(search).await.map(|reply| ToolResult::text(&self.masked(&reply.text)));
                return Ok(reply.unwrap_or_else(ToolResult::error).for_client(era));
            }
            (_, READ_RESULT) => {
                let page = async { self.read_result(ReadRequest::parse(&arguments)?).await };
                return Ok(Box::pin(page).await.unwrap_or_else(ToolResult::error).for_client(era));
            }
            (_, RUN_SCRIPT) => {
                let run = async {
                    let code = arguments["code"].as_str().ok_or(CallFailure::NoCode)?;
                    let request = CallRequest::new(RUN_SCRIPT.to_owned(), Value::Null)?;
                    self.run_script(code, &CallRequest { origin, ..request }).await
                };
                return Ok(Box::pin(run).await.unwrap_or_else(ToolResult::error).for_client(era));
            }
            (_, CALL_TOOL) => (CallRequest::parse(arguments), Route::Any),
            (_, CALL_READONLY_TOOL) => (CallRequest::parse(arguments), Route::ReadOnly),
            (Some(name), _) => (CallRequest::new(name, arguments), Route::Any),
            (None, _) => {
                let unknown = CallFailure::UnknownTool { name: String::new(), near: Vec::new() };
                self.record_refusal(tool, &unknown);
                let message = format!(
                    "there is no such tool here. Find one with {SEARCH_TOOLS}, and pass its name \
                     to {CALL_TOOL}"
                );
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        let request = request.inspect_err(|failure| self.record_refusal(tool, failure));
        let abilities = origin.caller.abilities.clone();
        let opens_pages =
            || era == Era::Legacy && abilities.can_answer(ELICIT, &json!({ "mode": "url" }));
        let call = async { self.call_asking(CallRequest { route, origin, ..request? }).await };
        match call.await {
            Ok(result) => Ok(result.for_client(era)),
            Err(CallFailure::Failed { error, .. })
                if is_passthrough || (error.code == URL_ELICITATION_REQUIRED && opens_pages()) =>
            {
                Err(*error)
            }
            Err(CallFailure::UnknownTool { name, .. }) if is_passthrough => {
                Err(ErrorData::invalid_params(format!("there is no tool named {name}"), None))
            }
            Err(stale @ CallFailure::Stale) if is_passthrough => {
                Err(ErrorData::invalid_params(stale.to_string(), None))
            }
            Err(failure) => {
                Ok(ToolResult::error(self.masked(&failure.to_string())).for_client(era))
            }
        }
    }
}
