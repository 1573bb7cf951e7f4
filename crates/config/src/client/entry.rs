//! One server in a client's file. Whatever narrows access is honoured in every dialect.

use std::{collections::BTreeMap, path::Path, time::Duration};

use super::{Client, dialect::Unit, template::Translator};
use crate::{
    Mistake, OAuth, Timeouts, ToolFilter, Transport, Unavailable, server::Draft, tree::Node,
};

/// Settings that only the client can honour, with what each does.
const BEYOND_US: &[(&str, &str)] = &[
    ("sandboxEnabled", "runs in the client's sandbox"),
    ("headersHelper", "gets its headers from a helper program"),
    ("http_headers_helper", "gets its headers from a helper program"),
    ("authProviderType", "signs in through the client's own account"),
    ("experimental_environment", "runs on another machine"),
    ("environment_id", "runs on another machine"),
    ("remote", "runs on another machine"),
];

#[derive(Clone)]
pub(crate) struct Entry {
    /// With its references written our way.
    pub draft: Draft,
    /// See [`Translator::inputs`].
    pub inputs: BTreeMap<String, String>,
}

impl Entry {
    pub fn read(node: Node, client: &Client, folder: &Path) -> Self {
        let mut draft = server(node, client).unwrap_or_else(|mistake| Draft {
            key: node.key.to_owned(),
            left_out: Some(Unavailable::Mistake(mistake)),
            // The variables that it names must still be kept from the other servers.
            args: node.all_texts(),
            ..Draft::default()
        });
        let mut translator = Translator { syntax: client.syntax, folder, inputs: BTreeMap::new() };
        draft.rewrite(|_, text| translator.translate(text));
        for path in draft.cwd.iter_mut().chain(&mut draft.env_files) {
            *path = translator.translate_path(path);
        }
        if let Err(mistake) = named_variables(node, &mut draft) {
            draft.left_out = Some(Unavailable::Mistake(mistake));
        }
        Self { draft, inputs: translator.inputs }
    }

    pub fn switch_off(&mut self) {
        self.draft.left_out.get_or_insert(Unavailable::Disabled);
    }
}

fn server(node: Node, client: &Client) -> Result<Draft, Mistake> {
    node.members()?;
    for (key, what) in BEYOND_US {
        if let Some(setting) = node.get(key).filter(|setting| setting.flag() != Ok(false)) {
            return Err(setting.mistake(format!("it {what} (`{key}`)"), "leave it to the client"));
        }
    }
    // Cline nests how to connect one level down, and Zed once did.
    let nested = |key| node.get(key).filter(|inner| inner.members().is_ok());
    let connection = nested("transport").or(nested("command")).unwrap_or(node);
    if client.name == "zed" && node.get("command").or(node.get("url")).is_none() {
        return Err(node.mistake("a Zed extension starts it", "leave it to Zed"));
    }
    let mut draft = Draft::read(connection, &["httpUrl", "url", "serverUrl"])?;
    draft.transport = transport(connection, client, &mut draft)?;
    let flag = |key| node.read(&[key], Node::flag);
    let is_off = flag("disabled")? == Some(true) || flag("enabled")? == Some(false);
    let list = |key| node.read(&[key], Node::texts).map(Option::unwrap_or_default);
    let excluded = [list("excludeTools")?, list("disabledTools")?, list("disabled_tools")?];
    // Gemini CLI lets a name be followed by its arguments.
    let name = |tool: String| tool.split('(').next().unwrap_or_default().to_owned();
    let included = node.read(&["includeTools", "enabled_tools"], Node::texts)?;
    Ok(Draft {
        key: node.key.to_owned(),
        left_out: draft.left_out.take().or(is_off.then_some(Unavailable::Disabled)),
        env_files: node.read(&["envFile", "env_file"], Node::texts)?.unwrap_or_default(),
        timeouts: timeouts(node, client.timeout)?,
        oauth: oauth(node)?,
        tools: ToolFilter {
            include: included.map(|tools| tools.into_iter().map(name).collect()),
            exclude: excluded.concat(),
        },
        ..draft
    })
}

fn transport(node: Node, client: &Client, draft: &mut Draft) -> Result<Transport, Mistake> {
    let kind = node.read(&["type"], Node::text)?;
    let kind = kind.map(|kind| kind.to_lowercase().replace(['-', '_'], ""));
    match (kind.as_deref(), !draft.command.is_empty(), draft.url.is_some()) {
        (Some("stdio" | "local"), true, _) | (None, true, false) => {
            draft.url = None;
            Ok(Transport::Auto)
        }
        (None, ..) if node.get("httpUrl").is_some() => Ok(Transport::Http),
        (None, ..) => client.untyped_url.ok_or_else(|| {
            node.mistake(
                format!("{} refuses a `url` without a `type`", client.name),
                "add \"type\": \"streamable-http\", or name the file's client with --client",
            )
        }),
        (Some("http"), _, true) => Ok(client.http),
        (Some("streamablehttp"), _, true) => Ok(Transport::Http),
        (Some("sse"), _, true) => Ok(Transport::Sse),
        (Some("remote"), _, true) => Ok(Transport::Auto),
        _ => Err(node.get("type").unwrap_or(node).mistake(
            format!("toolsift cannot reach `{}` by this type", draft.key),
            "use \"stdio\" with a command, or \"http\" or \"sse\" with a url",
        )),
    }
}

fn timeouts(node: Node, unit: Unit) -> Result<Timeouts, Mistake> {
    let time = |node: Node, key, unit| -> Result<Option<Duration>, Mistake> {
        node.read(&[key], |time| match (unit, time.number()?) {
            (Unit::Seconds, seconds) | (Unit::Either, seconds @ ..1000.0) => time.seconds(seconds),
            (_, milliseconds) => time.seconds(milliseconds / 1000.0),
        })
    };
    let (startup, call) = match node.get("timeout").filter(|parts| parts.members().is_ok()) {
        Some(parts) => (time(parts, "startup", unit)?, time(parts, "execution", unit)?),
        None => (
            (time(node, "startup_timeout_sec", Unit::Seconds)?).or(time(
                node,
                "startup_timeout_ms",
                Unit::Milliseconds,
            )?),
            time(node, "tool_timeout_sec", Unit::Seconds)?.or(time(node, "timeout", unit)?),
        ),
    };
    let usual = Timeouts::default();
    Ok(Timeouts {
        startup: startup.unwrap_or(usual.startup),
        call: call.unwrap_or(usual.call),
        ..usual
    })
}

fn oauth(server: Node) -> Result<OAuth, Mistake> {
    let node = server.get("oauth").or(server.get("auth")).unwrap_or(server);
    let scopes = node.read(&["scopes", "scope"], Node::texts)?;
    let scopes = scopes.or(server.read(&["scopes"], Node::texts)?).unwrap_or_default();
    let secret = node.read(&["clientSecret", "client_secret", "CLIENT_SECRET"], Node::text)?;
    let port = node.read(&["callbackPort", "callback_port"], |port| port.count(1..=65_535))?;
    Ok(OAuth {
        client_id: node.read(&["clientId", "client_id", "CLIENT_ID"], Node::text)?,
        client_secret: secret.map(Into::into),
        client_metadata_url: None,
        scopes: scopes.join(" ").split_whitespace().map(str::to_owned).collect(),
        callback_port: port.map(|port| port as u16),
    })
}

/// Codex has no references. It names variables in settings of their own.
fn named_variables(node: Node, draft: &mut Draft) -> Result<(), Mistake> {
    for variable in node.read(&["env_vars"], Node::items)?.unwrap_or_default() {
        if variable.read(&["source"], Node::text)?.is_some_and(|source| source != "local") {
            let cause = "it takes a variable from another machine";
            return Err(variable.mistake(cause, "leave it to the client"));
        }
        let name = variable.get("name").unwrap_or(variable).text()?;
        if draft.env.iter().all(|(set, _)| *set != name) {
            draft.env.push((name.clone(), Some(format!("${{{name}:-}}"))));
        }
    }
    let mut set = |name: &str, value| {
        draft.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        draft.headers.push((name.to_owned(), value));
    };
    for header in node.read(&["env_http_headers"], Node::members)?.unwrap_or_default() {
        set(header.key, format!("${{{}:-}}", header.text()?));
    }
    if let Some(name) = node.read(&["bearer_token_env_var"], Node::text)? {
        set("Authorization", format!("Bearer ${{{name}}}"));
    }
    Ok(())
}
