use std::borrow::Cow;

use axum::{
    http::{HeaderName, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use rmcp::{
    ErrorData,
    model::{RequestId, ServerJsonRpcMessage},
};

use crate::reply;

/// A request that reaches no handler. Its text never quotes a header.
pub(crate) struct Refusal {
    status: StatusCode,
    error: Box<ErrorData>,
    id: Option<RequestId>,
    header: Option<(HeaderName, HeaderValue)>,
}

impl Refusal {
    pub fn new(status: StatusCode, cause: impl Into<Cow<'static, str>>) -> Self {
        Self { status, ..ErrorData::invalid_request(cause, None).into() }
    }

    pub fn with(self, name: HeaderName, value: String) -> Self {
        Self { header: value.try_into().ok().map(|value| (name, value)), ..self }
    }

    /// As the answer to the request `id`.
    pub fn of(self, id: Option<RequestId>) -> Self {
        Self { id, ..self }
    }
}

impl From<ErrorData> for Refusal {
    fn from(error: ErrorData) -> Self {
        Self { status: StatusCode::BAD_REQUEST, error: error.into(), id: None, header: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        crate::traffic::refused(&self.error.message);
        let message = ServerJsonRpcMessage::error(*self.error, self.id);
        let mut response = reply::json(self.status, message);
        let usual = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::METHOD_NOT_ALLOWED => Some((header::ALLOW, "POST")),
            _ => None,
        };
        let usual = usual.map(|(name, value)| (name, HeaderValue::from_static(value)));
        response.headers_mut().extend(self.header.or(usual));
        response
    }
}
