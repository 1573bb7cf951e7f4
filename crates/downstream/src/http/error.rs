use reqwest::StatusCode;
use rmcp::transport::{DynamicTransportError, streamable_http_client::StreamableHttpError};
use toolsift_config::Redactor;

use crate::StartError;

/// What went wrong with one request. It never holds the URL, which may hold a key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error("it cannot be reached: {0}. Check its url, and that it is running")]
    Unreachable(String),
    #[error(
        "its certificate is not trusted: {0}. If a private authority signed it, name that \
         authority's PEM file in SSL_CERT_FILE"
    )]
    Untrusted(String),
    #[error("{0}")]
    Login(String),
    /// Other requests may still get through.
    #[error("{0}")]
    Scope(String),
    #[error("it opened no event stream that names an endpoint. Check its url and transport")]
    NoEndpoint,
    #[error(
        "it wants its messages sent to another origin, {0}, which would get its credentials. If \
         that is the same server, use that origin in its url"
    )]
    ForeignEndpoint(String),
    #[error("its session has expired")]
    SessionExpired,
    #[error("it answered HTTP {status}{reason}{}", remedy(*status))]
    Status { status: StatusCode, reason: String },
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error("its reply cannot be read: {0}")]
    Unreadable(String),
}

impl HttpError {
    pub fn status(status: StatusCode, body: &str) -> Self {
        let body = body.trim();
        // An error page says nothing that its status does not.
        let is_telling = !body.is_empty() && !body.starts_with('<');
        Self::Status {
            status,
            reason: if is_telling { format!(": {body}") } else { String::new() },
        }
    }

    /// Whether no request can have been run, nor will be on this connection.
    pub fn is_before_sending(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Untrusted(_) | Self::Login(_) | Self::Scope(_))
    }

    /// Whether a server that speaks only HTTP+SSE would answer a POST so.
    pub fn suggests_sse(&self) -> bool {
        matches!(self, Self::Status { status, .. } if matches!(status.as_u16(), 400 | 404 | 405))
    }

    pub fn redacted(&self, redactor: &Redactor) -> StartError {
        let kind = if let Self::Login(_) | Self::Scope(_) = self {
            StartError::Login
        } else {
            StartError::Http
        };
        kind(redactor.redact(&self.to_string()))
    }

    /// Finds ours inside rmcp's.
    pub fn within(error: &DynamicTransportError) -> Option<&Self> {
        match error.error.downcast_ref()? {
            StreamableHttpError::Client(error) => Some(error),
            _ => None,
        }
    }
}

fn remedy(status: StatusCode) -> &'static str {
    match status.as_u16() {
        300..=399 => ". Put the address that it redirects to in the config",
        401 => ". Check the credentials in its headers",
        404 | 405 => ". Check its url and transport",
        _ => "",
    }
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        let kind = match &error {
            error if !error.is_connect() => Self::Broken,
            error if toolsift_http::is_untrusted(error) => Self::Untrusted,
            _ => Self::Unreachable,
        };
        kind(toolsift_http::cause(&error))
    }
}

impl From<HttpError> for StreamableHttpError<HttpError> {
    fn from(error: HttpError) -> Self {
        Self::Client(error)
    }
}
