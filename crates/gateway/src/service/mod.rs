//! The gateway as an MCP server.

mod approval;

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
    tools::{CALL_READONLY_TOOL, CALL_TOOL, SEARCH_TOOLS},
};
use approval::OpenQuestions;

const PROGRESS_BACKLOG: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("the client did not open as an MCP client does: {0}")]
pub struct ServeError(Box<ServerInitializeError>);

/// Serves one client on stdin and stdout, until it leaves.
pub async fn serve_stdio(gateway: Arc<Gateway>) -> Result<(), ServeError> {
    let started = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    let _ = gateway.recorder.client.set(format!("{started}-{}", std::process::id()));
    match Service::shared(gateway).serve(Stdio::open()).await {
        Ok(service) => drop(service.waiting().await),
        Err(ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => return Err(ServeError(error.into())),
    }
    Ok(())
}

pub struct Service {
    gateway: Arc<Gateway>,
    /// Our tools as the client knows them, once it has asked.
    listed: Mutex<Option<Vec<Value>>>,
    questions: OpenQuestions,
}

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("toolsift", env!("CARGO_PKG_VERSION")))
            .with_instructions(self.gateway.instructions())
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.tools_changed().await;
        while context.peer.notify_tool_list_changed().await.is_ok() {
            self.tools_changed().await;
        }
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        loop {
            tokio::select! {
                () = context.cancelled() => return Ok(()),
                () = self.tools_changed() => drop(context.sink().notify_tool_list_changed().await),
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
        self.gateway.follow_config().await;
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
        let result =
            context.ct.run_until_cancelled(self.run(&params, arguments, era, &context)).await;
        Ok(result.ok_or_else(|| ErrorData::internal_error("cancelled", None))??.into())
    }
}

impl Service {
    /// For one session, or one stateless request, of a gateway that has many clients.
    pub fn shared(gateway: Arc<Gateway>) -> Self {
        Self { gateway, listed: Mutex::new(None), questions: OpenQuestions::default() }
    }

    async fn list(&self, era: Era) -> RawResult {
        self.gateway.wait_for_pins().await;
        let tools = self.gateway.tools();
        *self.listed.lock().unwrap_or_else(PoisonError::into_inner) = Some(tools.clone());
        RawResult::from(&match era {
            Era::Legacy => json!({ "tools": tools }),
            Era::Modern => {
                json!({ "tools": tools, "resultType": "complete", "ttlMs": 0, "cacheScope": "private" })
            }
        })
    }

    /// Waits until the list that the client has is out of date.
    async fn tools_changed(&self) {
        let is_outdated = |snapshot: &Snapshot| {
            let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
            listed.take_if(|listed| *listed != snapshot.tools()).is_some()
        };
        self.gateway.published.wait_for(is_outdated).await;
    }

    async fn run(
        &self,
        params: &JsonObject,
        arguments: Value,
        era: Era,
        context: &RequestContext<RoleServer>,
    ) -> Result<RawResult, ErrorData> {
        let tool = params.get("name").and_then(Value::as_str).unwrap_or_default();
        let request = match tool {
            SEARCH_TOOLS => {
                let search = async { self.gateway.search(SearchRequest::parse(arguments)?).await };
                let result = search
                    .await
                    .map_or_else(ToolResult::error, |reply| ToolResult::text(&reply.text));
                return Ok(result.for_client(era));
            }
            CALL_TOOL => CallRequest::parse(arguments),
            CALL_READONLY_TOOL => CallRequest::parse(arguments)
                .map(|request| CallRequest { read_only: true, ..request }),
            _ if let Some(name) = self.gateway.published.current().pin_named(tool).cloned() => {
                CallRequest::new(name, arguments)
            }
            _ => {
                let message = format!(
                    "there is no such tool here. Find one with {SEARCH_TOOLS}, and pass its name \
                     to {CALL_TOOL}"
                );
                return Err(ErrorData::invalid_params(message, None));
            }
        };
        let result = async { self.call_asking(request?, params, era, context).await };
        Ok(result.await.unwrap_or_else(|failure| ToolResult::error(failure).for_client(era)))
    }

    /// Makes the call, with the user's approval where it needs that.
    async fn call_asking(
        &self,
        mut request: CallRequest,
        params: &JsonObject,
        era: Era,
        context: &RequestContext<RoleServer>,
    ) -> Result<RawResult, CallFailure> {
        let mut answer = self.questions.answer(params, &request);
        loop {
            if answer == Some(false) {
                return Err(CallFailure::Declined(request.name));
            }
            request.is_approved = answer.is_some();
            match self.call(&mut request, context).await {
                Err(refusal @ CallFailure::NeedsApproval(_)) if approval::can_ask(context) => {
                    match era {
                        Era::Modern => {
                            return self
                                .questions
                                .ask(&request.question(), &request)
                                .ok_or(refusal);
                        }
                        Era::Legacy => {
                            answer = Some(approval::ask_now(&request.question(), context).await)
                        }
                    }
                }
                result => return Ok(result?.for_client(era)),
            }
            self.gateway.follow_config().await;
        }
    }

    async fn call(
        &self,
        request: &mut CallRequest,
        context: &RequestContext<RoleServer>,
    ) -> Result<ToolResult, CallFailure> {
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
        let call = async {
            let result = self.gateway.call(request).await;
            // Which ends the relay.
            request.progress = None;
            result
        };
        let relay = async {
            while let Some(mut report) = reports.recv().await {
                report.progress_token = token.clone();
                let _ = context.peer.notify_progress(report).await;
            }
        };
        tokio::join!(call, relay).0
    }
}
