//! The requests under rmcp's Streamable HTTP transport. They are made here so that results
//! stay as text, and so that a failure says whether the server can have seen the request.

mod body;
mod bypass;
mod client;
mod error;
mod event_reader;
mod header_marks;
mod param_headers;
mod sse;

use std::{collections::HashMap, sync::Arc};

use futures::stream::BoxStream;
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{CONTENT_TYPE, HeaderName, HeaderValue},
};
use rmcp::{
    ErrorData,
    model::{
        ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcRequest, ServerJsonRpcMessage,
    },
    transport::{
        StreamableHttpClientTransport,
        common::http_header::{
            EVENT_STREAM_MIME_TYPE, HEADER_LAST_EVENT_ID, HEADER_SESSION_ID, JSON_MIME_TYPE,
        },
        streamable_http_client::{
            StreamableHttpClient, StreamableHttpClientTransportConfig, StreamableHttpError,
            StreamableHttpPostResponse as Posted,
        },
    },
};
use sse_stream::Sse;
use toolsift_wire::{Decoded, Results, decode};

pub(crate) use bypass::Bypass;
pub(crate) use client::HttpClient;
pub(crate) use error::HttpError;
pub use header_marks::{BadMark, check_header_marks};
pub(crate) use param_headers::ParamHeaders;
pub(crate) use sse::SseTransport;

type Headers = HashMap<HeaderName, HeaderValue>;
type Error = StreamableHttpError<HttpError>;

pub(crate) fn streamable(client: HttpClient) -> StreamableHttpClientTransport<HttpClient> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(client.url.as_str());
    // Answers and cancellations must get past the calls that wait for them.
    config.max_concurrent_requests = 2 * crate::server::MAX_CALLS;
    // The supervisor reconnects, so that the caller hears that its session's state is gone.
    config.reinit_on_expired_session = false;
    StreamableHttpClientTransport::with_client(client, config)
}

impl HttpClient {
    fn in_session(
        &self,
        method: Method,
        session: Option<&str>,
        headers: Headers,
    ) -> RequestBuilder {
        let request = self.request(method, &self.url).headers(headers.into_iter().collect());
        session.into_iter().fold(request, |request, id| request.header(HEADER_SESSION_ID, id))
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = HttpError;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        mut headers: Headers,
    ) -> Result<Posted, Error> {
        let sent = match &message {
            ClientJsonRpcMessage::Request(sent) => Some(sent),
            _ => None,
        };
        if let Some(ParamHeaders(more)) = sent.and_then(|sent| sent.request.extensions().get()) {
            headers.extend(more.iter().cloned());
        }
        let request = self.in_session(Method::POST, session.as_deref(), headers);
        let response = self.send(self.with(request, &message)).await?;
        let status = response.status();
        if !status.is_success() {
            let error = refusal(status, &body::opening(response).await, session.is_some(), sent)?;
            return Ok(Posted::Json(error, None));
        }
        let Some(sent) = sent.filter(|_| status != StatusCode::ACCEPTED) else {
            return Ok(Posted::Accepted);
        };

        let results = Results::expected_for(&message);
        let session = header(&response, HEADER_SESSION_ID).map(str::to_owned);
        if has_type(&response, EVENT_STREAM_MIME_TYPE) {
            return Ok(Posted::Sse(body::events(response, results, Some(sent)), session));
        }
        let is_json = has_type(&response, JSON_MIME_TYPE);
        match decode(body::whole(response).await?, results) {
            Decoded::Message(message) => {
                Ok(Posted::Json(body::addressed(message, Some(&sent.id)), session))
            }
            Decoded::Malformed(malformed) => Err(HttpError::Unreadable(malformed.cause).into()),
            Decoded::Noise => {
                let cause = if is_json { "it is not JSON-RPC" } else { "it is not JSON" };
                Err(HttpError::Unreadable(cause.to_owned()).into())
            }
        }
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, sse_stream::Error>>, Error> {
        let mut request = self.in_session(Method::GET, session.as_deref(), headers);
        if let Some(id) = last_event {
            request = request.header(HEADER_LAST_EVENT_ID, id);
        }
        let response = match self.send(request).await {
            // The next call will say so.
            Err(HttpError::Login(_) | HttpError::Scope(_)) => {
                return Err(Error::ServerDoesNotSupportSse);
            }
            outcome => outcome?,
        };
        match response.status() {
            status if status.is_server_error() => Err(HttpError::status(status, "").into()),
            status if status.is_success() && has_type(&response, EVENT_STREAM_MIME_TYPE) => {
                Ok(body::events(response, Results::Raw, None))
            }
            // The stream is optional, and servers decline it in many ways.
            _ => Err(Error::ServerDoesNotSupportSse),
        }
    }

    async fn delete_session(
        &self,
        _uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        let request = self.in_session(Method::DELETE, Some(&session), headers);
        Ok(self.send(request).await.map(drop)?)
    }
}

/// Reads a status other than success, which is `Ok` where it carries a JSON-RPC error.
fn refusal(
    status: StatusCode,
    body: &str,
    in_session: bool,
    sent: Option<&JsonRpcRequest<ClientRequest>>,
) -> Result<ServerJsonRpcMessage, HttpError> {
    let error = match decode(body.to_owned(), Results::Raw) {
        Decoded::Message(ServerJsonRpcMessage::Error(error)) => Some(error),
        _ => None,
    };
    let id = sent.map(|sent| sent.id.clone());
    // Python's SDK 1.x makes up an id for a request that it has not read.
    let names_request = id.is_some() && error.as_ref().is_some_and(|error| error.id == id);
    let names_session =
        error.as_ref().is_some_and(|error| error.error.message.to_lowercase().contains("session"));
    let is_probe =
        sent.is_some_and(|sent| matches!(sent.request, ClientRequest::DiscoverRequest(_)));
    match (status.as_u16(), error) {
        // Many servers say 400 where the specification asks for 404. The request was turned
        // away unread if the error lacks our id, or blames the session.
        (404, _) | (400, Some(_)) if in_session && (!names_request || names_session) => {
            Err(HttpError::SessionExpired)
        }
        // rmcp falls back to the older handshake only after a JSON-RPC error.
        (400 | 404..=428, error) if is_probe => {
            let unknown = || ErrorData::invalid_request(format!("HTTP {status}"), None);
            let error = error.map_or_else(unknown, |error| error.error);
            Ok(ServerJsonRpcMessage::error(error, id))
        }
        (400 | 404, Some(error)) if names_request => Ok(ServerJsonRpcMessage::Error(error)),
        (_, Some(error)) => Err(HttpError::status(status, &error.error.message)),
        _ => Err(HttpError::status(status, body)),
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn has_type(response: &Response, media_type: &str) -> bool {
    let declared = header(response, CONTENT_TYPE.as_str()).unwrap_or_default();
    declared.split(';').next().is_some_and(|name| name.trim().eq_ignore_ascii_case(media_type))
}
