//! What each request of a client does.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{ErrorCode, JsonObject},
};
use serde_json::{Value, json};
use toolsift_downstream::{ELICIT, Era, Origin};

use super::exchange::Reply;
use crate::{
    CallFailure, CallRequest, Gateway, SearchRequest, ToolResult,
    call::Route,
    tools::{CALL_READONLY_TOOL, CALL_TOOL, SEARCH_TOOLS},
};

/// The error with which a legacy server sends the user to a web page.
const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

impl Gateway {
    pub(super) async fn answer(
        self: Arc<Self>,
        method: String,
        params: JsonObject,
        origin: Origin,
    ) -> Reply {
        let result = match method.as_str() {
            "tools/call" => return self.run_tool(params, origin).await,
            "prompts/get" => self.get_prompt(&params, &origin).await?,
            "resources/read" => self.read_resource(&params, &origin).await?,
            "completion/complete" => self.complete(&params, &origin).await?,
            _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method, None)),
        };
        Ok(crate::era::fit(result, &method, origin.caller.era))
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
                let reply = search.await.map(|reply| ToolResult::text(&reply.text));
                return Ok(reply.unwrap_or_else(ToolResult::error).for_client(era));
            }
            (_, CALL_TOOL) => (CallRequest::parse(arguments), Route::Any),
            (_, CALL_READONLY_TOOL) => (CallRequest::parse(arguments), Route::ReadOnly),
            (Some(name), _) => (CallRequest::new(name, arguments), Route::Any),
            (None, _) => {
                let message = format!(
                    "there is no such tool here. Find one with {SEARCH_TOOLS}, and pass its name \
                     to {CALL_TOOL}"
                );
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        let opens_pages = era == Era::Legacy
            && origin.caller.abilities.can_answer(ELICIT, &json!({ "mode": "url" }));
        let call = async { self.call_asking(CallRequest { route, origin, ..request? }).await };
        match call.await {
            Ok(result) => Ok(result.for_client(era)),
            Err(CallFailure::Failed { error, .. })
                if is_passthrough || (error.code == URL_ELICITATION_REQUIRED && opens_pages) =>
            {
                Err(*error)
            }
            Err(CallFailure::UnknownTool { name, .. }) if is_passthrough => {
                Err(ErrorData::invalid_params(format!("there is no tool named {name}"), None))
            }
            Err(stale @ CallFailure::Stale) if is_passthrough => {
                Err(ErrorData::invalid_params(stale.to_string(), None))
            }
            Err(failure) => Ok(ToolResult::error(failure).for_client(era)),
        }
    }
}
