//! The `[http]` section, for `serve --http`.

use std::time::Duration;

use url::{Host, Position, Url};

use crate::{
    Config, Environment, Launch, Limits, Mistake, Secret, server::is_basic, tree::Node,
    variables::Expander,
};

pub const HTTP_TOKEN_VARIABLE: &str = "TOOLSIFT_HTTP_TOKEN";

#[derive(Debug, Clone)]
pub struct HttpSettings {
    /// A mistake in it stops only `serve --http`.
    pub token: Option<Result<Secret, Mistake>>,
    /// Beside loopback and the address that is listened on. Without ports.
    pub allowed_hosts: Vec<String>,
    /// Beside those on loopback, as a browser writes them.
    pub allowed_origins: Vec<String>,
    pub max_sessions: usize,
    /// Of the servers that identities have to themselves.
    pub max_processes: usize,
    /// How long a legacy session lasts with no request or stream.
    pub session_timeout: Duration,
    /// How long new requests are still taken after SIGTERM. The default depends on the address.
    pub drain_delay: Option<Duration>,
    /// How long calls then have to finish.
    pub drain_timeout: Duration,
    /// On `token`.
    pub limits: Limits,
    /// The variables that `token` is made of.
    token_variables: Vec<String>,
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self {
            token: None,
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            max_sessions: 4096,
            max_processes: 128,
            session_timeout: Duration::from_secs(60 * 60),
            drain_delay: None,
            drain_timeout: Duration::from_secs(20),
            limits: Limits::NONE,
            token_variables: Vec::new(),
        }
    }
}

impl HttpSettings {
    pub(crate) fn read(node: Node, mut expander: Expander) -> Result<Self, Mistake> {
        node.only(&[
            "token",
            "allowed_hosts",
            "allowed_origins",
            "max_sessions",
            "max_processes",
            "session_timeout",
            "drain_delay",
            "drain_timeout",
            "requests_per_minute",
            "concurrency",
        ])?;
        let list = |key, item: fn(Node) -> Result<String, Mistake>| {
            let items = node.read(&[key], Node::items)?.unwrap_or_default();
            items.into_iter().map(item).collect::<Result<_, _>>()
        };
        let defaults = Self::default();
        let max_sessions = node.read(&["max_sessions"], |most| most.count(1..=1_000_000))?;
        let max_processes = node.read(&["max_processes"], |most| most.count(1..=100_000))?;
        let session_timeout = node.read(&["session_timeout"], Node::duration)?;
        let drain_timeout = node.read(&["drain_timeout"], Node::duration)?;
        Ok(Self {
            token: node.get("token").map(|node| token(node, &mut expander)),
            allowed_hosts: list("allowed_hosts", host)?,
            allowed_origins: list("allowed_origins", origin)?,
            max_sessions: max_sessions.unwrap_or(defaults.max_sessions),
            max_processes: max_processes.unwrap_or(defaults.max_processes),
            session_timeout: session_timeout.unwrap_or(defaults.session_timeout),
            drain_delay: node.read(&["drain_delay"], delay)?,
            drain_timeout: drain_timeout.unwrap_or(defaults.drain_timeout),
            // Here, `max_sessions` is for all identities together.
            limits: Limits { max_sessions: usize::MAX, ..defaults.limits.read(node)? },
            token_variables: expander.used.into_keys().filter(|name| !is_basic(name)).collect(),
        })
    }
}

fn token(node: Node, expander: &mut Expander) -> Result<Secret, Mistake> {
    let token = expander.expand(&node.text()?);
    let cause = match expander.unset.first() {
        Some(name) => format!("`token` needs {name}, which is not set"),
        None if token.trim().is_empty() => "`token` is empty".to_owned(),
        None => return Ok(token.trim().to_owned().into()),
    };
    Err(node.mistake(cause, "set it, or remove `token` to have one made"))
}

fn delay(node: Node) -> Result<Duration, Mistake> {
    let is_zero =
        node.text().is_ok_and(|text| humantime::parse_duration(&text) == Ok(Duration::ZERO));
    if is_zero { Ok(Duration::ZERO) } else { node.duration() }
}

fn host(node: Node) -> Result<String, Mistake> {
    let host = Host::parse(&node.text()?).map(|host| host.to_string());
    host.ok().filter(|host| !host.contains('*')).ok_or_else(|| {
        node.mistake("this is not a host", r#"write it in full, without a port: "mcp.example.com""#)
    })
}

fn origin(node: Node) -> Result<String, Mistake> {
    let url = Url::parse(&node.text()?).ok().filter(|url| {
        url.host_str().is_some_and(|host| !host.contains('*')) && matches!(url.path(), "" | "/")
    });
    url.map(|url| url[..Position::AfterPort].to_owned()).ok_or_else(|| {
        node.mistake("this is not an origin", r#"write it in full: "https://app.example.com""#)
    })
}

impl Config {
    /// The environment's token comes first. No server inherits either, since it could then call
    /// all the others.
    pub(crate) fn settle_http_token(&mut self, environment: &Environment) {
        let token = environment.get(HTTP_TOKEN_VARIABLE).map(str::trim);
        if let Some(token) = token.filter(|token| !token.is_empty()) {
            self.http.token = Some(Ok(token.to_owned().into()));
            self.http.token_variables.push(HTTP_TOKEN_VARIABLE.to_owned());
        }
        for server in &mut self.servers {
            if let Ok(Launch::Stdio(program)) = &mut server.launch {
                program.withheld.extend(self.http.token_variables.iter().cloned());
            }
        }
    }
}
