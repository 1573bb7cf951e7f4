//! Requests for a prompt, a resource or a completion, sent on to the server that has it.

use std::{sync::Arc, time::Duration};

use futures::{
    StreamExt,
    stream::{BoxStream, unfold},
};
use rmcp::{
    ErrorData,
    model::{ErrorCode, JsonObject},
};
use serde_json::{Value, json};
use tokio::time::sleep;
use toolsift_downstream::{Call, CallError, Era, Origin, Updates};
use toolsift_shape::text::{clip, one_line};
use toolsift_wire::RawObject;

use super::{marked, text};
use crate::{
    CallFailure, Gateway,
    call::unavailable,
    service::List,
    snapshot::{Link, ServerEntry, Snapshot},
};

const RESUBSCRIBE_AFTER: Duration = Duration::from_secs(5);

pub(crate) struct Update {
    pub subscribed: String,
    /// That resource, or a part of it.
    pub changed: String,
}

impl Gateway {
    pub(crate) async fn get_prompt(
        &self,
        params: &JsonObject,
        origin: &Origin,
    ) -> Result<RawObject, ErrorData> {
        let (server, name) = self.prompt(text(params, "name")?).await?;
        let mut result =
            relay(&server, "prompts/get", params, ("name", name.into()), origin).await?;
        self.links.secure(&self.published.current(), &server.name, &mut result, "messages");
        Ok(result)
    }

    pub(crate) async fn read_resource(
        &self,
        params: &JsonObject,
        origin: &Origin,
    ) -> Result<RawObject, ErrorData> {
        let (server, uri) = self.resource(text(params, "uri")?).await?;
        let is_modern =
            server.listing.as_ref().is_some_and(|it| Era::of(&it.protocol) == Era::Modern);
        let result = relay(&server, "resources/read", params, ("uri", uri.into()), origin).await;
        let mut result = result.map_err(|mut error| {
            // The eras have different codes for this, and rmcp translates only one way.
            if is_modern && error.code == ErrorCode::INVALID_PARAMS {
                error.code = ErrorCode::RESOURCE_NOT_FOUND;
            }
            error
        })?;
        self.links.secure(&self.published.current(), &server.name, &mut result, "contents");
        Ok(result)
    }

    pub(crate) async fn complete(
        &self,
        params: &JsonObject,
        origin: &Origin,
    ) -> Result<RawObject, ErrorData> {
        let mut target = params.get("ref").and_then(Value::as_object).cloned().unwrap_or_default();
        let (key, (server, own)) = match text(&target, "type")? {
            "ref/prompt" => ("name", self.prompt(text(&target, "name")?).await?),
            _ => ("uri", self.resource(text(&target, "uri")?).await?),
        };
        let snapshot = self.published.current();
        if !snapshot
            .position(&server.name)
            .is_some_and(|it| snapshot.offers().completing.contains(&it))
        {
            let mut nothing = RawObject::default();
            nothing.set("completion", &json!({ "values": [] }));
            return Ok(nothing);
        }
        drop(snapshot);
        target.insert(key.to_owned(), own.into());
        relay(&server, "completion/complete", params, ("ref", target.into()), origin).await
    }

    /// Subscribes to a resource, until its server's connection ends.
    pub(crate) async fn watch(&self, uri: &str) -> Result<Updates, ErrorData> {
        let (server, own) = self.resource(uri).await?;
        let link = link(&server)?;
        let updates = link.server.watch(&own).await.map_err(|error| failure(error, &server))?;
        let (is_marked, dropped, server) = (own != uri, link.dropped.clone(), server.unlinked());
        let show = move |uri: String| if is_marked { marked(&uri, &server) } else { uri };
        Ok(updates.map(show).take_until(dropped.cancelled_owned()).boxed())
    }

    /// Goes on from the subscription `first`, and subscribes again whenever the server is back.
    pub(crate) fn updates(
        self: &Arc<Self>,
        uri: String,
        first: Option<Updates>,
    ) -> BoxStream<'static, Update> {
        let state = (self.clone(), uri, first, false);
        let updates = unfold(state, |(gateway, uri, mut current, mut has_gap)| async move {
            let changed = loop {
                match &mut current {
                    // Anything may have happened meanwhile.
                    Some(_) if std::mem::take(&mut has_gap) => break uri.clone(),
                    Some(updates) => match updates.next().await {
                        Some(changed) => break changed,
                        None => (current, has_gap) = (None, true),
                    },
                    None => {
                        if has_gap {
                            sleep(RESUBSCRIBE_AFTER).await;
                        }
                        current = gateway.watch(&uri).await.ok();
                        has_gap |= current.is_none();
                    }
                }
            };
            Some((Update { subscribed: uri.clone(), changed }, (gateway, uri, current, has_gap)))
        });
        updates.boxed()
    }

    async fn prompt(&self, name: &str) -> Result<(Arc<ServerEntry>, String), ErrorData> {
        let find = |snapshot: &Snapshot| {
            let unlisted = || {
                let server = snapshot.sole_server().filter(|it| snapshot.allows(it, name))?;
                Some((server.clone(), name.to_owned()))
            };
            let offer = snapshot.offers().prompts.find(name);
            offer.map(|it| (snapshot.servers[it.server].clone(), it.own.clone())).or_else(unlisted)
        };
        self.once_listed(find).await.ok_or_else(|| {
            let name = clip(&one_line(name), 200);
            ErrorData::invalid_params(format!("there is no prompt named {name}"), None)
        })
    }

    async fn resource(&self, uri: &str) -> Result<(Arc<ServerEntry>, String), ErrorData> {
        let find = |snapshot: &Snapshot| {
            let (server, own) = self.links.resolve(snapshot, uri)?;
            Some((snapshot.servers[server].clone(), own.to_owned()))
        };
        self.once_listed(find).await.ok_or_else(|| {
            let message = "no server is known to have this resource";
            ErrorData::resource_not_found(message, Some(json!({ "uri": uri })))
        })
    }

    async fn once_listed<T>(&self, find: impl Fn(&Snapshot) -> Option<T>) -> Option<T> {
        self.wait_for(List::Resources).await;
        find(&self.published.current())
    }
}

/// Sends `params` on, with the member that names their subject as the server knows it.
async fn relay(
    server: &ServerEntry,
    method: &str,
    params: &JsonObject,
    (key, own): (&str, Value),
    origin: &Origin,
) -> Result<RawObject, ErrorData> {
    let params =
        params.iter().map(|(name, value)| (&**name, if name == key { &own } else { value }));
    let call = Call {
        method,
        params: &params.collect::<Vec<_>>(),
        definition: None,
        origin,
        may_go: &|| true,
    };
    let answer = link(server)?.server.call(&call).await;
    Ok(answer.map_err(|error| failure(error, server))?.result)
}

fn link(server: &ServerEntry) -> Result<&Link, ErrorData> {
    let unavailable = || ErrorData::internal_error(unavailable(server).to_string(), None);
    server.link.as_deref().ok_or_else(unavailable)
}

fn failure(error: CallError, server: &ServerEntry) -> ErrorData {
    match CallFailure::of(error, &server.name) {
        CallFailure::Failed { error, .. } => *error,
        stale @ CallFailure::Stale => ErrorData::invalid_params(stale.to_string(), None),
        other => ErrorData::internal_error(other.to_string(), None),
    }
}
