//! The gateway as an MCP server.

use std::sync::Arc;

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CustomRequest, CustomResult, ErrorCode, Implementation, JsonObject, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
};
use serde_json::Value;
use tokio::sync::mpsc;
use toolsift_downstream::Era;
use toolsift_wire::{RAW_CALL, Stdio};

use crate::{
    CallFailure, CallRequest, Gateway, SearchRequest, ToolResult,
    tools::{CALL_TOOL, SEARCH_TOOLS},
};

const PROGRESS_BACKLOG: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("the client did not open as an MCP client does: {0}")]
pub struct ServeError(Box<ServerInitializeError>);

/// Serves one client on stdin and stdout, until it leaves.
pub async fn serve_stdio(gateway: Arc<Gateway>) -> Result<(), ServeError> {
    match Service(gateway).serve(Stdio::open()).await {
        Ok(service) => drop(service.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(ServeError(error.into())),
    }
    Ok(())
}

struct Service(Arc<Gateway>);

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("toolsift", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.0.instructions())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        serde_json::from_value(self.0.tools().into())
            .map(ListToolsResult::with_all_items)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    /// The transport hands us `tools/call` this way, so that the answer can stay as text.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        if request.method != RAW_CALL {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None));
        }
        let mut params = match request.params {
            Some(Value::Object(params)) => params,
            _ => JsonObject::new(),
        };
        let arguments = params.swap_remove("arguments").unwrap_or_default();
        let name = params.get("name").and_then(Value::as_str).unwrap_or_default();
        let result = context.ct.run_until_cancelled(self.run(name, arguments, &context)).await;
        let result = result.ok_or_else(|| ErrorData::internal_error("cancelled", None))??;
        let era =
            context.protocol_version().map_or(Era::Legacy, |version| Era::of(version.as_str()));
        Ok(result.for_client(era).into())
    }
}

impl Service {
    async fn run(
        &self,
        tool: &str,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<ToolResult, ErrorData> {
        Ok(match tool {
            SEARCH_TOOLS => {
                let search = async { self.0.search(SearchRequest::parse(arguments)?).await };
                search.await.map_or_else(ToolResult::error, |reply| ToolResult::text(&reply.text))
            }
            CALL_TOOL => self.call(arguments, context).await.unwrap_or_else(ToolResult::error),
            _ => {
                let message = format!(
                    "there is no such tool here. Find one with {SEARCH_TOOLS}, and pass its name \
                     to {CALL_TOOL}"
                );
                return Err(ErrorData::invalid_params(message, None));
            }
        })
    }

    async fn call(
        &self,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<ToolResult, CallFailure> {
        let mut request = CallRequest::parse(arguments)?;
        // The protocol's own keys describe this connection, not the one to the server.
        let is_passed_on =
            |key: &str| key != "progressToken" && !key.starts_with("io.modelcontextprotocol/");
        let meta = context.meta.iter().filter(|(key, _)| is_passed_on(key));
        request.meta = meta.map(|(key, value)| (key.clone(), value.clone())).collect();
        let Some(token) = context.meta.get_progress_token() else {
            return self.0.call(request).await;
        };

        let (sender, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
        request.progress = Some(sender);
        let relay = async {
            while let Some(mut report) = reports.recv().await {
                report.progress_token = token.clone();
                let _ = context.peer.notify_progress(report).await;
            }
        };
        tokio::join!(self.0.call(request), relay).0
    }
}
