use std::error::Error;

use reqwest::StatusCode;
use rmcp::transport::{DynamicTransportError, streamable_http_client::StreamableHttpError};

/// What went wrong with one request. It never holds the URL, which may hold a key.
#[derive(Debug, thiserror::Error)]
pub(crate) enum HttpError {
    #[error("it cannot be reached: {0}. Check its url, and that it is running")]
    Unreachable(String),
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
        404 | 405 => ". Check that its url is a Streamable HTTP endpoint",
        _ => "",
    }
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let kind = if error.is_connect() { Self::Unreachable } else { Self::Broken };
        kind(root_cause(&error))
    }
}

impl From<HttpError> for StreamableHttpError<HttpError> {
    fn from(error: HttpError) -> Self {
        Self::Client(error)
    }
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
