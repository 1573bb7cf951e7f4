//! The requests of a sign-in, and where they may go.

use std::time::Duration;

use reqwest::{
    Client, Response, StatusCode, Url,
    header::{ACCEPT, WWW_AUTHENTICATE},
};
use rmcp::transport::auth::{
    OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest,
};
use serde_json::json;
use toolsift_http::{cause, is_loopback};

use crate::LoginError;

const CHALLENGE_WAIT: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;

/// A server names the addresses of its sign-in. They must keep tokens off the open network,
/// and a distant server must not steer us to this machine's own services.
pub(crate) fn may_reach(server: &Url, url: &Url) -> bool {
    match url.scheme() {
        "http" | "https" if is_loopback(url) => is_loopback(server),
        "https" => OAuthAddressPolicy::new(server).allowing_private_addresses().allows_url(url),
        _ => false,
    }
}

/// rmcp's own client would not trust the extra certificates.
pub(crate) struct Http(pub Url);

impl Http {
    /// How the server refuses a message without a token. rmcp asks only with a GET, which many
    /// servers turn away before they look for one.
    async fn challenge(&self, client: &Client) -> Option<Response> {
        let request = client
            .post(self.0.clone())
            .header(ACCEPT, "application/json, text/event-stream")
            .json(&json!({ "jsonrpc": "2.0", "id": 0, "method": "tools/list" }));
        request.timeout(CHALLENGE_WAIT).send().await.ok().filter(is_challenge)
    }
}

fn is_challenge(response: &Response) -> bool {
    response.status() == StatusCode::UNAUTHORIZED
        && response.headers().contains_key(WWW_AUTHENTICATE)
}

impl OAuthHttpClient for Http {
    fn execute(&self, asked: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let broke = |error: reqwest::Error| cause(&error);
            let mut request = reqwest::Request::try_from(asked.request).map_err(broke)?;
            if !may_reach(&self.0, request.url()) {
                return Err(LoginError::Insecure.into());
            }
            *request.timeout_mut() = asked.timeout;
            let client = toolsift_http::shared(request.url())?;
            let is_probe = request.method() == "GET" && *request.url() == self.0;
            let mut response = client.execute(request).await.map_err(broke)?;
            if is_probe && !is_challenge(&response) {
                response = self.challenge(&client).await.unwrap_or(response);
            }
            let mut reply = http::Response::new(Vec::new());
            *reply.status_mut() = response.status();
            *reply.headers_mut() = response.headers().clone();
            // Discovery asks the server itself, which may answer with an endless stream.
            let kind = response.headers().get(http::header::CONTENT_TYPE);
            if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream")) {
                return Ok(reply);
            }
            while let Some(chunk) = response.chunk().await.map_err(broke)? {
                reply.body_mut().extend_from_slice(&chunk);
                if reply.body().len() > MAX_REPLY_BYTES {
                    return Err(format!("its reply is over {} MiB", MAX_REPLY_BYTES >> 20).into());
                }
            }
            Ok(reply)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_in_stays_on_https_or_within_this_machine() {
        let (near, far) = ("http://127.0.0.1:1/mcp", "https://mcp.example.com/");
        for (server, url, expected) in [
            (far, "https://id.example.com/token", true),
            (far, "http://id.example.com/token", false),
            (far, "https://localhost/token", false),
            (far, "file:///tmp/page", false),
            (near, "http://localhost:2/token", true),
            (near, "https://id.example.com/token", true),
        ] {
            let allowed = may_reach(&server.parse().unwrap(), &url.parse().unwrap());
            assert_eq!(allowed, expected, "{url}");
        }
    }
}
