//! The gateway as an MCP server.

mod exchange;
mod lists;
mod methods;
mod parked;
mod session;

use std::sync::{Arc, PoisonError};

use futures::{StreamExt, stream::SelectAll};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CustomRequest, CustomResult, DiscoverResult, ErrorCode, Implementation,
        InitializeRequestParams, InitializeResult, JsonObject, ServerConfig, SubscriptionFilter,
        Tool,
    },
    service::{NotificationContext, RequestContext, ServerInitializeError, SubscriptionContext},
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use toolsift_downstream::{Abilities, Caller, Era, Origin};
use toolsift_wire::{RAW, RawObject, trace};

use crate::{Gateway, era::fit};
use exchange::{BACKLOG, Exchange, Reply};
pub(crate) use lists::List;
pub(crate) use parked::{Parking, is_parked_elsewhere};
pub use session::Service;

/// Of all clients together.
pub(crate) const MAX_REQUESTS: usize = 8192;
/// To resources, of one client.
const MAX_SUBSCRIPTIONS: usize = 1024;

#[derive(Debug, thiserror::Error)]
#[error("the client did not open as an MCP client does: {0}")]
pub struct ServeError(Box<ServerInitializeError>);

/// Serves one client on stdin and stdout, until it leaves.
pub async fn serve_stdio(gateway: Arc<Gateway>) -> Result<(), ServeError> {
    match toolsift_wire::serve_stdio(Service::alone(gateway)).await {
        Err(error) if !matches!(*error, ServerInitializeError::ConnectionClosed(_)) => {
            Err(ServeError(error))
        }
        _ => Ok(()),
    }
}

impl Gateway {
    /// Waits until no request is under way, and refuses new ones meanwhile.
    pub async fn idle(self: Arc<Self>) {
        let _ = self.requests.acquire_many(MAX_REQUESTS as u32).await;
    }
}

impl ServerHandler for Service {
    fn get_info(&self) -> ServerConfig {
        // A server with any of these may be listed, or added, after the handshake.
        let capabilities = json!({
            "tools": { "listChanged": true },
            "prompts": { "listChanged": true },
            "resources": { "listChanged": true, "subscribe": true },
            "completions": {},
            "logging": {},
        });
        let mut info = ServerConfig::new(serde_json::from_value(capabilities).unwrap_or_default())
            .with_server_info(Implementation::new("toolsift", env!("CARGO_PKG_VERSION")));
        info.instructions = Some(self.gateway.instructions()).filter(|text| !text.is_empty());
        info
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        let snapshot = self.gateway.published.current();
        let tool = snapshot.catalog().find(&snapshot.direct_tool(name)?)?;
        let schema = tool.original().get_mut("inputSchema")?.as_object_mut().map(std::mem::take)?;
        Some(Tool::new(name.to_owned(), "", schema))
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        Box::pin(self.greet(Era::Legacy, &json!(request.capabilities), &context.peer)).await;
        context.peer.set_peer_info(request.clone());
        self.negotiate_initialize(&request)
    }

    async fn discover(
        &self,
        context: RequestContext<RoleServer>,
    ) -> Result<DiscoverResult, ErrorData> {
        Box::pin(self.greet(Era::Modern, session::declared(&context), &context.peer)).await;
        let versions = self.supported_protocol_versions().into_owned();
        Ok(DiscoverResult::from_server_info(versions, self.get_info()))
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        self.announce_changes(context.peer);
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        let snapshot = self.gateway.published.current();
        let links = snapshot.servers.iter().filter_map(|server| server.link.as_ref());
        links.filter(|_| self.is_alone).for_each(|link| link.server.roots_changed());
    }

    fn accepted_subscription_filter(&self, all: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        let mut accepted = all.clone();
        accepted.resource_subscriptions.iter_mut().for_each(|it| it.truncate(MAX_SUBSCRIPTIONS));
        // The client is about to hear that we listen, so changes count from here.
        let snapshot = self.gateway.published.current();
        wanted(all).into_iter().filter(|_| !self.is_alone).for_each(|list| {
            self.known.learn(list, &snapshot);
        });
        Some(accepted)
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let (lists, sink) = (wanted(context.accepted()), context.sink());
        let uris = context.accepted().resource_subscriptions.iter().flatten();
        let mut updates: SelectAll<_> =
            uris.map(|uri| self.gateway.updates(uri.clone(), None)).collect();
        let mut told = Default::default();
        loop {
            let _ = tokio::select! {
                () = context.cancelled() => return Ok(()),
                list = self.known.outdated(&self.gateway, &lists, &mut told) => Box::pin(sink.send(list.changed())).await,
                Some(update) = updates.next() => Box::pin(sink.notify_resource_updated(update.subscribed)).await,
            };
        }
    }

    /// The transport hands us most requests this way, so that the answer can stay as text.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let Some(method) = request.method.strip_prefix(RAW) else {
            return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None));
        };
        let _slot = self.gateway.requests.try_acquire().map_err(|_| {
            let message = format!("{MAX_REQUESTS} requests are under way, which is the limit");
            ErrorData::internal_error(message, None)
        })?;
        let params = match request.params {
            Some(Value::Object(params)) => params,
            _ => JsonObject::new(),
        };
        let name = self.gateway.dump_name(&params);
        let reply = tokio::select! {
            biased;
            () = context.ct.cancelled() => return Err(ErrorData::internal_error("cancelled", None)),
            reply = self.reply(method, params, &context) => reply,
        };
        self.gateway.dump_reply(method, name, &reply).await;
        Ok(reply?.into())
    }
}

impl Service {
    async fn reply(
        &self,
        method: &str,
        params: JsonObject,
        context: &RequestContext<RoleServer>,
    ) -> Reply {
        let caller = self.caller(context);
        // Over HTTP, that was done to admit the request.
        if self.is_alone {
            self.gateway.follow_config().await;
        }
        if let Some(list) = List::of(method) {
            Box::pin(self.gateway.wait_for(list)).await;
            let result = self.known.learn(list, &self.gateway.published.current());
            return Ok(fit(result, method, caller.era));
        }
        match (method, caller.era) {
            ("logging/setLevel", Era::Legacy) => self.set_log_level(&params)?,
            ("resources/subscribe", Era::Legacy) => {
                Box::pin(self.watch(&params, &context.peer)).await?
            }
            ("resources/unsubscribe", Era::Legacy) => {
                let mut watching = self.watching.lock().unwrap_or_else(PoisonError::into_inner);
                watching.remove(crate::offers::text(&params, "uri")?);
            }
            _ => return self.exchange(method, params, caller, context).await,
        }
        Ok(RawObject::default())
    }

    /// Starts a request that may reach a server, or takes up one that waited for this client.
    async fn exchange(
        &self,
        method: &str,
        mut params: JsonObject,
        mut caller: Caller,
        context: &RequestContext<RoleServer>,
    ) -> Reply {
        let (era, parking) = (caller.era, &self.gateway.parking);
        let settings = self.gateway.published.current().settings.clone();
        if era == Era::Modern && method == "completion/complete" {
            // The protocol does not let it end in `input_required`.
            caller.abilities = Abilities::default();
        }
        let can_park = era == Era::Modern && !caller.abilities.is_empty();
        let digest = if can_park { parking.digest(method, &params) } else { 0 };
        let mut exchange =
            parking.resume(digest, &params).filter(|_| can_park).unwrap_or_else(|| {
                let (sender, asides) = mpsc::channel(BACKLOG);
                // The protocol's own keys describe this connection, not the one to the server.
                let traced = Vec::from_iter(trace::valid(|key| context.meta.get(key)?.as_str()));
                let is_passed_on = |key: &str| match key {
                    _ if trace::KEYS.contains(&key) => traced.iter().any(|valid| valid.0 == key),
                    _ => key != "progressToken" && !key.starts_with("io.modelcontextprotocol/"),
                };
                let meta = context.meta.iter().filter(|(key, _)| is_passed_on(key));
                let retry =
                    ["inputResponses", "requestState"].map(|key| params.swap_remove_entry(key));
                let origin = Origin {
                    caller: Caller {
                        asides: Some(sender),
                        wants_progress: context.meta.contains_key("progressToken"),
                        ..caller
                    },
                    meta: meta.map(|(key, value)| (key.clone(), value.clone())).collect(),
                    retry: retry
                        .into_iter()
                        .flatten()
                        .filter(|(_, value)| !value.is_null())
                        .collect(),
                    // A server's request for sampling must pass the masks.
                    repeats_itself: era == Era::Modern && !settings.masker.is_on(),
                };
                // Built in its box, it is not copied there.
                let (place, gateway) = (Box::new_uninit(), self.gateway.clone());
                let work = Box::write(place, gateway.answer(method.to_owned(), params, origin));
                let work = Box::into_pin(work);
                Exchange { work, asides, open: Vec::new() }
            });
        match exchange.advance(era, context, &settings.masker).await {
            Some(reply) => reply,
            None => parking.park(digest, exchange),
        }
    }
}

fn wanted(filter: &SubscriptionFilter) -> Vec<List> {
    let is_wanted = |list: &List| match list {
        List::Tools => filter.tools_list_changed == Some(true),
        List::Prompts => filter.prompts_list_changed == Some(true),
        List::Resources | List::Templates => filter.resources_list_changed == Some(true),
    };
    List::ALL.into_iter().filter(is_wanted).collect()
}
