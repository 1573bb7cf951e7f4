//! The gateway as an MCP server.

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CustomRequest, CustomResult, ErrorCode, Implementation, JsonObject, ServerCapabilities,
        ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use toolsift_downstream::Era;
use toolsift_wire::{RAW_CALL, RAW_LIST, RawResult, Stdio};

use crate::{
    CallFailure, CallRequest, Gateway, SearchRequest, ToolResult,
    snapshot::Snapshot,
    tools::{CALL_TOOL, SEARCH_TOOLS},
};

const PROGRESS_BACKLOG: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("the client did not open as an MCP client does: {0}")]
pub struct ServeError(Box<ServerInitializeError>);

/// Serves one client on stdin and stdout, until it leaves.
pub async fn serve_stdio(gateway: Arc<Gateway>) -> Result<(), ServeError> {
    let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let _ = gateway.recorder.client.set(format!("{started}-{}", std::process::id()));
    let service = Service { gateway, listed_pins: Mutex::new(None) };
    match service.serve(Stdio::open()).await {
        Ok(service) => drop(service.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(ServeError(error.into())),
    }
    Ok(())
}

struct Service {
    gateway: Arc<Gateway>,
    /// The pinned tools as the client knows them, once it has asked.
    listed_pins: Mutex<Option<Vec<Value>>>,
}

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("toolsift", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.gateway.instructions())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.pins_changed().await;
        while context.peer.notify_tool_list_changed().await.is_ok() {
            self.pins_changed().await;
        }
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.pins_changed() => drop(context.sink().notify_tool_list_changed().await),
            }
        }
    }

    /// The transport hands us these requests this way, so that the answer can stay as text.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let era =
            context.protocol_version().map_or(Era::Legacy, |version| Era::of(version.as_str()));
        match request.method.as_str() {
            RAW_CALL => {}
            RAW_LIST => return Ok(self.list(era).await.into()),
            _ => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        }
        let mut params = match request.params {
            Some(Value::Object(params)) => params,
            _ => JsonObject::new(),
        };
        let arguments = params.swap_remove("arguments").unwrap_or_default();
        let name = params.get("name").and_then(Value::as_str).unwrap_or_default();
        let result = context.ct.run_until_cancelled(self.run(name, arguments, &context)).await;
        let result = result.ok_or_else(|| ErrorData::internal_error("cancelled", None))??;
        Ok(result.for_client(era).into())
    }
}

impl Service {
    async fn list(&self, era: Era) -> RawResult {
        self.gateway.wait_for_pins().await;
        *self.listed_pins.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(self.gateway.published.current().pinned());
        let tools = self.gateway.tools();
        RawResult::from(&match era {
            Era::Legacy => json!({ "tools": tools }),
            Era::Modern => {
                json!({ "tools": tools, "resultType": "complete", "ttlMs": 0, "cacheScope": "private" })
            }
        })
    }

    /// Waits until the list that the client has is out of date.
    async fn pins_changed(&self) {
        let is_outdated = |snapshot: &Snapshot| {
            let mut listed = self.listed_pins.lock().unwrap_or_else(PoisonError::into_inner);
            listed.take_if(|listed| *listed != snapshot.pinned()).is_some()
        };
        self.gateway.published.wait_for(is_outdated).await;
    }

    async fn run(
        &self,
        tool: &str,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<ToolResult, ErrorData> {
        Ok(match tool {
            SEARCH_TOOLS => {
                let search = async { self.gateway.search(SearchRequest::parse(arguments)?).await };
                search.await.map_or_else(ToolResult::error, |reply| ToolResult::text(&reply.text))
            }
            CALL_TOOL => self
                .call(CallRequest::parse(arguments), context)
                .await
                .unwrap_or_else(ToolResult::error),
            _ if let Some(name) = self.gateway.published.current().pin_named(tool).cloned() => self
                .call(CallRequest::new(name, arguments), context)
                .await
                .unwrap_or_else(ToolResult::error),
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
        request: Result<CallRequest, CallFailure>,
        context: &RequestContext<RoleServer>,
    ) -> Result<ToolResult, CallFailure> {
        let mut request = request?;
        // The protocol's own keys describe this connection, not the one to the server.
        let is_passed_on =
            |key: &str| key != "progressToken" && !key.starts_with("io.modelcontextprotocol/");
        let meta = context.meta.iter().filter(|(key, _)| is_passed_on(key));
        request.meta = meta.map(|(key, value)| (key.clone(), value.clone())).collect();
        let Some(token) = context.meta.get_progress_token() else {
            return self.gateway.call(request).await;
        };

        let (sender, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
        request.progress = Some(sender);
        let relay = async {
            while let Some(mut report) = reports.recv().await {
                report.progress_token = token.clone();
                let _ = context.peer.notify_progress(report).await;
            }
        };
        tokio::join!(self.gateway.call(request), relay).0
    }
}
