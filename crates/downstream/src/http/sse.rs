//! The HTTP+SSE transport of 2024. One stream brings every message from the server, and its
//! first event says where to post ours.

use std::time::Duration;

use futures::{StreamExt, stream::BoxStream};
use reqwest::{
    Method, Url,
    header::{ACCEPT, HeaderMap, HeaderValue},
};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{Transport, common::http_header::EVENT_STREAM_MIME_TYPE},
};
use sse_stream::Sse;
use tokio::time::timeout;
use toolsift_wire::{Results, Side};

use super::{Error, HttpClient, HttpError, body, has_type};

/// A Streamable HTTP server may open a stream too, but never names an endpoint.
const ENDPOINT_WAIT: Duration = Duration::from_secs(20);

pub(crate) struct SseTransport {
    client: HttpClient,
    endpoint: Url,
    events: BoxStream<'static, Result<Sse, body::Cut>>,
    results: Results,
}

impl SseTransport {
    pub async fn open(client: HttpClient) -> Result<Self, HttpError> {
        let accept = [(ACCEPT, HeaderValue::from_static(EVENT_STREAM_MIME_TYPE))];
        let request = client.request(Method::GET, &client.url);
        let response = client.send(request.headers(HeaderMap::from_iter(accept))).await?;
        if !response.status().is_success() {
            return Err(HttpError::status(response.status(), &body::opening(response).await));
        } else if !has_type(&response, EVENT_STREAM_MIME_TYPE) {
            return Err(HttpError::NoEndpoint);
        }
        let mut events = body::bounded_events(response);
        let named = async {
            loop {
                let event = events.next().await?.ok()?;
                if event.event.as_deref() == Some("endpoint") {
                    return client.url.join(event.data?.trim()).ok();
                }
            }
        };
        let endpoint = timeout(ENDPOINT_WAIT, named).await.ok().flatten();
        let endpoint = endpoint.ok_or(HttpError::NoEndpoint)?;
        if endpoint.origin() != client.url.origin() {
            return Err(HttpError::ForeignEndpoint(endpoint.origin().ascii_serialization()));
        }
        Ok(Self { client, endpoint, events, results: Results::Typed })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        if let ClientJsonRpcMessage::Request(_) = message {
            self.results = Results::expected_for(&message);
        }
        let request = self.client.with(self.client.request(Method::POST, &self.endpoint), &message);
        let client = self.client.clone();
        async move {
            let response = client.send(request).await?;
            if response.status().is_success() {
                return Ok(());
            }
            let (status, body) = (response.status(), body::opening(response).await);
            match status.as_u16() {
                404 | 410 => Err(HttpError::SessionExpired.into()),
                400 if body.to_lowercase().contains("session") => {
                    Err(HttpError::SessionExpired.into())
                }
                _ => Err(HttpError::status(status, &body).into()),
            }
        }
    }

    /// The session ends with its stream, which cannot be resumed.
    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.inspect_err(|cut| {
                if cut.is_oversized {
                    tracing::warn!("an event is dropped: {}", toolsift_wire::too_large());
                }
            });
            let Sse { event, data, .. } = event.ok()?;
            if let Some(data) = data.filter(|_| matches!(event.as_deref(), None | Some("message")))
                && let Ok(message) = <RoleClient as Side>::decode(Ok(data.into()), self.results)
            {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Error> {
        self.events = futures::stream::empty().boxed();
        Ok(())
    }
}
