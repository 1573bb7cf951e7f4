//! Requests to one server, with its headers and its login.

use std::sync::Arc;

use reqwest::{
    Method, RequestBuilder, Response, StatusCode, Url,
    header::{
        ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, WWW_AUTHENTICATE,
    },
};
use rmcp::{
    model::{ClientJsonRpcMessage, GetMeta},
    transport::auth::WWWAuthenticateParams,
};
use toolsift_config::{Redactor, Remote};
use toolsift_login::{Account, LoginError};
use toolsift_wire::trace;

use super::{HttpError, header};
use crate::StartError;

#[derive(Clone)]
pub(crate) struct HttpClient {
    pub url: Url,
    client: reqwest::Client,
    headers: HeaderMap,
    account: Option<Arc<Account>>,
}

impl HttpClient {
    pub fn new(
        remote: &Remote,
        account: Option<Arc<Account>>,
        redactor: &Redactor,
    ) -> Result<Self, StartError> {
        let mut headers = HeaderMap::new();
        for (name, value) in &remote.headers {
            let value = value.expose().trim().parse::<HeaderValue>().ok();
            let header = name.parse::<HeaderName>().ok().zip(value);
            let (name, mut value) = header.ok_or_else(|| StartError::BadHeader(name.clone()))?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        headers.remove(CONTENT_TYPE);
        headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        let url = Url::parse(remote.url.expose()).map_err(|e| StartError::Http(e.to_string()))?;
        let client = toolsift_http::shared(&url).map_err(StartError::Http)?;
        // A password in the URL travels in Base64, and may come back so.
        if let Ok(request) = client.get(url.clone()).build()
            && let Some(Ok(basic)) = request.headers().get(AUTHORIZATION).map(HeaderValue::to_str)
        {
            redactor.learn(basic.trim_start_matches("Basic "));
        }
        Ok(Self { url, client, headers, account })
    }

    pub fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.client.request(method, url.clone()).headers(self.headers.clone())
    }

    /// Adds `message` as the body, and its trace context as headers. The config's own come first.
    pub fn with(&self, request: RequestBuilder, message: &ClientJsonRpcMessage) -> RequestBuilder {
        let request = request.json(message);
        let ClientJsonRpcMessage::Request(sent) = message else { return request };
        trace::valid(|key| sent.request.get_meta().get(key)?.as_str())
            .filter(|(key, _)| !self.headers.contains_key(*key))
            .fold(request, |request, (key, value)| request.header(key, value))
    }

    /// A 401 means that the request was not run, so it is sent once more with a new token.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, HttpError> {
        let Some(account) = &self.account else { return Ok(request.send().await?) };
        let advise = |error| HttpError::Login(account.advise(&error));
        let token = account.token().await.map_err(advise)?;
        let (has_login, again) = (token.is_some(), request.try_clone());
        let request = token.iter().fold(request, |plain, token| plain.bearer_auth(token.expose()));
        let mut response = request.send().await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some((stale, again)) = token.zip(again)
        {
            let token = account.renew(stale).await.map_err(advise)?;
            response = again.bearer_auth(token.expose()).send().await?;
        }
        if let Some(scopes) = self.demanded_scopes(&response).filter(|_| has_login) {
            return Err(HttpError::Scope(account.advise(&account.lacks(&scopes).await)));
        }
        match self.login_fault(&response, has_login) {
            Some(error) => Err(advise(error)),
            None => Ok(response),
        }
    }

    fn login_fault(&self, response: &Response, has_login: bool) -> Option<LoginError> {
        let challenge = header(response, WWW_AUTHENTICATE.as_str());
        // Without a challenge, a key in a header of its own or in the URL is the likelier fault.
        let may_have_key = self.headers.len() > 1 || self.url.query().is_some();
        match response.status() {
            StatusCode::UNAUTHORIZED if has_login => Some(LoginError::Expired),
            StatusCode::UNAUTHORIZED if challenge.is_some() || !may_have_key => {
                Some(LoginError::Needed)
            }
            _ => None,
        }
    }

    fn demanded_scopes(&self, response: &Response) -> Option<String> {
        let challenge = header(response, WWW_AUTHENTICATE.as_str())?;
        let challenge = WWWAuthenticateParams::parse(challenge, &self.url);
        let is_demand =
            response.status() == StatusCode::FORBIDDEN && challenge.is_insufficient_scope();
        challenge.scope.filter(|_| is_demand)
    }
}
