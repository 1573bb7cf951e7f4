//! What each HTTP method does at the one path.

use std::time::Duration;

use axum::{
    body::{Body, HttpBody},
    extract::Request,
    http::{HeaderMap, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures::StreamExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage},
    transport::common::http_header::{EVENT_STREAM_MIME_TYPE, HEADER_SESSION_ID, JSON_MIME_TYPE},
};
use toolsift_config::Identity;
use toolsift_wire::{Era, MAX_MESSAGE_BYTES, Results, Side, too_large};

use crate::{
    door::Door,
    guard::Guard,
    headers::{check_mirrored, era, names_media_type},
    limiter::{Limiter, Turn, is_subscription},
    metadata,
    pass::Pass,
    refusal::Refusal,
    reply,
    sessions::Sessions,
    stateless::Stateless,
};

const BODY_TIME: Duration = Duration::from_secs(120);
const MOMENT: Duration = Duration::from_millis(1);

pub(crate) struct Endpoint<S> {
    pub guard: Guard,
    pub door: Door,
    pub limiter: Limiter,
    pub sessions: Sessions,
    pub stateless: Stateless,
    pub new_handler: NewHandler<S>,
}

type NewHandler<S> = Box<dyn Fn(&Identity) -> S + Send + Sync>;

impl<S: ServerHandler> Endpoint<S> {
    pub async fn admit(&self, headers: &HeaderMap) -> Result<Pass, Refusal> {
        self.guard.check(headers)?;
        self.door.admit(headers).await
    }

    pub async fn answer(&self, request: Request) -> Result<Response, Refusal> {
        let pass = self.admit(request.headers()).await?;
        crate::traffic::is_from(&pass.identity.name);
        let response = tokio::select! {
            biased;
            response = self.answer_to(&pass, request) => response?,
            () = pass.clone().revoked() => {
                // After a 401, a client would sign in and repeat a call that may have run.
                let cause = "the token's access changed during this request, which may have run";
                return Err(Refusal::new(StatusCode::FORBIDDEN, cause));
            }
        };
        Ok(reply::until(response, pass.revoked()))
    }

    /// Tells a client without a token where to get one.
    pub async fn describe(&self, request: Request) -> Result<Response, Refusal> {
        let (request, _) = request.into_parts();
        self.guard.check(&request.headers)?;
        let all = self.door.identities().await;
        let document = |oidc| metadata::document(oidc, &request.headers, request.uri.path());
        Ok(match all.oidc.as_ref().and_then(document) {
            Some(it) => ([(header::CONTENT_TYPE, JSON_MIME_TYPE)], it.to_string()).into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        })
    }

    async fn answer_to(&self, pass: &Pass, request: Request) -> Result<Response, Refusal> {
        let (request, body) = request.into_parts();
        let headers = &request.headers;
        match request.method {
            Method::POST => self.post(pass, headers, body).await,
            Method::GET if era(headers, None)? == Era::Legacy => {
                must_accept(headers, EVENT_STREAM_MIME_TYPE)?;
                let messages = self.sessions.find(pass, headers)?.listen();
                Ok(reply::events(messages.take_until(pass.expired())))
            }
            Method::DELETE if era(headers, None)? == Era::Legacy => {
                self.sessions.end(&self.sessions.find(pass, headers)?.id);
                Ok(StatusCode::OK.into_response())
            }
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "send messages with POST")),
        }
    }

    async fn post(
        &self,
        pass: &Pass,
        headers: &HeaderMap,
        body: Body,
    ) -> Result<Response, Refusal> {
        must_accept(headers, JSON_MIME_TYPE)?;
        must_accept(headers, EVENT_STREAM_MIME_TYPE)?;
        if !names_media_type(headers, header::CONTENT_TYPE, JSON_MIME_TYPE) {
            let cause = format!("Content-Type must be {JSON_MIME_TYPE}");
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, cause));
        }
        let body = tokio::time::timeout(BODY_TIME, read(body)).await.map_err(|_| {
            Refusal::new(StatusCode::REQUEST_TIMEOUT, format!("the body took over {BODY_TIME:?}"))
        })??;
        if pass.checked_at.elapsed() > MOMENT {
            // An edit that was made meanwhile holds for this request.
            self.door.identities().await;
        }
        let mut message = match RoleServer::decode(Ok(body.as_str().into()), Results::Typed) {
            Ok(message) => Box::new(message),
            Err(Some(refusal)) => return Ok(reply::json(StatusCode::BAD_REQUEST, refusal)),
            Err(None) => return Err(ErrorData::parse_error("the body is empty", None).into()),
        };
        crate::trace::adopt(headers, &mut message);
        crate::traffic::asks(&message);
        let id = match &*message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        };
        let admit = |request: &_| self.limiter.admit(&pass.identity.name, pass.limits, request);
        let answer = async move {
            let era = era(headers, Some(&message))?;
            let turn = match &*message {
                JsonRpcMessage::Request(sent) => Some(admit(&sent.request)?),
                _ => None,
            };
            match era {
                Era::Legacy => {
                    drop(body);
                    self.post_to_session(pass, headers, message, turn).await
                }
                Era::Modern => self.post_alone(pass, headers, body, message, turn).await,
            }
        };
        answer.await.map_err(|refusal| refusal.of(id))
    }

    async fn post_alone(
        &self,
        pass: &Pass,
        headers: &HeaderMap,
        body: String,
        message: Box<ClientJsonRpcMessage>,
        turn: Option<Turn>,
    ) -> Result<Response, Refusal> {
        let (replies, cancels, expired) = {
            let JsonRpcMessage::Request(sent) = *message else {
                // Without a session, there is nothing that it could refer to.
                return Ok(StatusCode::ACCEPTED.into_response());
            };
            let handler = (self.new_handler)(&pass.identity);
            check_mirrored(headers, &body, &handler)?;
            drop(body);
            // A call may outlast its token, but what has no end of its own may not.
            let expired = is_subscription(&sent.request).then(|| pass.expired());
            let (replies, cancels) = self.stateless.start(handler, sent)?;
            (replies, cancels, expired)
        };
        let end = move |answer: &_| {
            turn.into_iter().for_each(|turn| turn.end(answer));
            drop(cancels);
        };
        let response = reply::answer(replies, Era::Modern, end).await;
        Ok(expired.into_iter().fold(response, reply::until))
    }

    async fn post_to_session(
        &self,
        pass: &Pass,
        headers: &HeaderMap,
        message: Box<ClientJsonRpcMessage>,
        turn: Option<Turn>,
    ) -> Result<Response, Refusal> {
        let is_opening = matches!(&*message, JsonRpcMessage::Request(sent)
            if matches!(sent.request, ClientRequest::InitializeRequest(_)));
        let session = match is_opening {
            true => self.sessions.start(pass, (self.new_handler)(&pass.identity))?,
            false => self.sessions.find(pass, headers)?,
        };
        let Some(replies) = session.channel.deliver(message, turn).await? else {
            return Ok(StatusCode::ACCEPTED.into_response());
        };
        let id = is_opening.then(|| [(HEADER_SESSION_ID, session.id.clone())]);
        Ok((id, reply::answer(replies, Era::Legacy, |_| drop(session)).await).into_response())
    }
}

fn must_accept(headers: &HeaderMap, media_type: &str) -> Result<(), Refusal> {
    let refusal =
        || Refusal::new(StatusCode::NOT_ACCEPTABLE, format!("Accept must list {media_type}"));
    names_media_type(headers, header::ACCEPT, media_type).ok_or_else(refusal)
}

async fn read(body: Body) -> Result<String, Refusal> {
    let announced = body.size_hint().lower();
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while announced.max(bytes.len() as u64) <= MAX_MESSAGE_BYTES as u64 {
        match chunks.next().await {
            Some(Ok(chunk)) => bytes.extend_from_slice(&chunk),
            Some(Err(_)) => {
                return Err(Refusal::new(StatusCode::BAD_REQUEST, "the body broke off"));
            }
            None => {
                return String::from_utf8(bytes)
                    .map_err(|_| ErrorData::parse_error("the body is not UTF-8", None).into());
            }
        }
    }
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("unreadable message: {}", too_large())))
}
