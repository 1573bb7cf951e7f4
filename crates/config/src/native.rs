//! Our own TOML. Every mistake stops the load.

use crate::{
    Config, Environment, HttpSettings, Identities, Mistake, OAuth, Policy, Profile, Secret,
    Timeouts, ToolFilter, Transport, Trust, Unavailable,
    server::{Draft, base_folder, read_env_file},
    settings,
    source::Source,
    tree::{Node, Tree},
    variables::Expander,
};

const SECTIONS: &[&str] = &[
    "servers",
    "search",
    "synonyms",
    "tools",
    "pin",
    "catalog",
    "results",
    "mask",
    "scripts",
    "log",
    "http",
    "identities",
    "oidc",
    "policy",
    "profiles",
    "env_file",
    "timeout",
    "startup_timeout",
    "store",
    "store_prefix",
];
const ANY_SERVER: &[&str] = &[
    "description",
    "enabled",
    "env_file",
    "timeout",
    "startup_timeout",
    "concurrency",
    "compact",
    "shared",
    "include_tools",
    "exclude_tools",
    "phrasebook",
    "trust",
    "idle_timeout",
];
const PROGRAM: &[&str] = &["command", "args", "env", "cwd", "keep_daemons"];
const REMOTE: &[&str] = &["url", "headers", "transport", "oauth"];

pub(crate) fn read(
    source: &Source,
    environment: &Environment,
) -> Result<(Config, Vec<Draft>), Mistake> {
    let tree = Tree::from_toml(source)?;
    let root = tree.root(source);
    if let Some(foreign) = root.get("mcpServers").or(root.get("mcp_servers")) {
        let cause = format!("unknown setting `{}`", foreign.key);
        return Err(foreign.mistake(cause, "head each server with [servers.NAME]"));
    }
    root.only(SECTIONS)?;

    let mut config = settings::read(root, environment, &base_folder(source, environment))?;
    let shared = root.read(&["env_file"], |node| shared_variables(node, source, environment))?;
    let expander = Expander::new(environment, shared.clone().unwrap_or_default());
    config.http =
        root.read(&["http"], |http| HttpSettings::read(http, expander))?.unwrap_or_default();
    let defaults = timeouts(root, Timeouts::default())?;
    let servers = root.read(&["servers"], Node::members)?.unwrap_or_default();
    let keys: Vec<&str> = servers.iter().map(|server| server.key).collect();
    config.policy = root.read(&["policy"], Policy::read)?.unwrap_or_default();
    for profile in root.read(&["profiles"], Node::members)?.unwrap_or_default() {
        config.profiles.push(Profile::read(profile, &keys)?);
    }
    let expander = Expander::new(environment, shared.clone().unwrap_or_default());
    config.store = crate::StoreSettings::read(root, expander)?;
    config.identities = Identities::read(root, &config.profiles)?;
    let drafts = servers.into_iter().map(|node| {
        Ok(Draft {
            shared_variables: shared.clone().unwrap_or_default(),
            ..server(node, defaults)?
        })
    });
    Ok((config, drafts.collect::<Result<_, Mistake>>()?))
}

fn shared_variables(
    node: Node,
    source: &Source,
    environment: &Environment,
) -> Result<Vec<(String, String)>, Mistake> {
    let mut variables = Vec::new();
    for written in node.texts()? {
        let file = Expander::new(environment, Vec::new()).expand(&written);
        let path = environment.path(&file, &base_folder(source, environment));
        variables.extend(read_env_file(environment.consult(&path)).map_err(
            |cause| match cause {
                Unavailable::Mistake(mistake) => mistake,
                _ => node.mistake(
                    format!("cannot read {written}"),
                    "create the file, or correct the path, which starts from this file's folder",
                ),
            },
        )?);
    }
    Ok(variables)
}

fn timeouts(table: Node, defaults: Timeouts) -> Result<Timeouts, Mistake> {
    Ok(Timeouts {
        startup: table.read(&["startup_timeout"], Node::duration)?.unwrap_or(defaults.startup),
        call: table.read(&["timeout"], Node::duration)?.unwrap_or(defaults.call),
        idle: table.read(&["idle_timeout"], Node::duration)?,
    })
}

fn server(node: Node, defaults: Timeouts) -> Result<Draft, Mistake> {
    node.only(&[PROGRAM, REMOTE, ANY_SERVER].concat())?;
    let (kind, misplaced) = match node.get("url") {
        Some(_) => ("url", PROGRAM),
        None => ("command", REMOTE),
    };
    node.read(&["command"], Node::text)?;
    let draft = Draft::read(node, &["url"])?;
    if let Some(setting) = misplaced.iter().find_map(|key| node.get(key)) {
        return Err(setting.mistake(
            format!("`{}` does not go with `{kind}`", setting.key),
            "a local server has command, args, env and cwd; a remote one has url and headers",
        ));
    }
    Ok(Draft {
        env_files: node.read(&["env_file"], Node::texts)?.unwrap_or_default(),
        skips_phrasebook: node.read(&["phrasebook"], Node::flag)? == Some(false),
        trust: node.read(&["trust"], trust)?.unwrap_or_default(),
        keeps_daemons: node.read(&["keep_daemons"], Node::flag)? == Some(true),
        transport: node.read(&["transport"], transport)?.unwrap_or_default(),
        oauth: node.read(&["oauth"], oauth)?.unwrap_or_default(),
        timeouts: timeouts(node, defaults)?,
        is_shared: node.read(&["shared"], Node::flag)? == Some(true),
        is_compact: node.read(&["compact"], Node::flag)? == Some(true),
        concurrency: node.read(&["concurrency"], |calls| calls.count(1..=1024))?,
        tools: ToolFilter {
            include: node.read(&["include_tools"], Node::texts)?,
            exclude: node.read(&["exclude_tools"], Node::texts)?.unwrap_or_default(),
        },
        ..draft
    })
}

fn transport(node: Node) -> Result<Transport, Mistake> {
    match node.text()?.as_str() {
        "auto" => Ok(Transport::Auto),
        "http" => Ok(Transport::Http),
        "sse" => Ok(Transport::Sse),
        _ => {
            Err(node.mistake("`transport` has an unknown value", r#"use "auto", "http" or "sse""#))
        }
    }
}

fn trust(node: Node) -> Result<Trust, Mistake> {
    match node.text()?.as_str() {
        "watched" => Ok(Trust::Watched),
        "pinned" => Ok(Trust::Pinned),
        _ => Err(node.mistake("`trust` has an unknown value", r#"use "watched" or "pinned""#)),
    }
}

fn document_url(node: Node) -> Result<String, Mistake> {
    let url = node.text()?;
    let path = url.strip_prefix("https://").and_then(|rest| rest.split_once('/'));
    match path.is_some_and(|(host, path)| !host.is_empty() && !path.is_empty()) {
        true => Ok(url),
        false => Err(node.mistake(
            "`client_metadata_url` cannot be the id of a client",
            "use an https address with a path",
        )),
    }
}

fn oauth(node: Node) -> Result<OAuth, Mistake> {
    node.only(&["client_id", "client_secret", "client_metadata_url", "scopes", "callback_port"])?;
    Ok(OAuth {
        client_id: node.read(&["client_id"], Node::text)?,
        client_secret: node.read(&["client_secret"], Node::text)?.map(Secret::from),
        client_metadata_url: node.read(&["client_metadata_url"], document_url)?,
        scopes: node.read(&["scopes"], Node::texts)?.unwrap_or_default(),
        callback_port: node
            .read(&["callback_port"], |port| port.count(1..=65_535))?
            .map(|port| port as u16),
    })
}

impl Draft {
    /// Reads the settings that our TOML and clients' JSON spell alike.
    pub(crate) fn read(node: Node, url_keys: &[&str]) -> Result<Self, Mistake> {
        let members = |keys: &[&str]| Ok(node.read(keys, Node::members)?.unwrap_or_default());
        let url = node.read(url_keys, Node::text)?;
        // OpenCode lists the arguments with the command, and Zed once called it `path`.
        let words = node.read(&["command", "path"], Node::texts)?.unwrap_or_default();
        let mut words = words.into_iter();
        let command = words.next().unwrap_or_default();
        if url.is_none() && command.trim().is_empty() {
            let keys = node.members()?.into_iter();
            let mut near = keys.filter_map(|member| {
                let meant = crate::error::nearest(member.key, &["command", "url"])?;
                (meant != member.key)
                    .then(|| format!("did you mean `{meant}` for `{}`?", member.key))
            });
            return Err(node.mistake(
                format!("server `{}` has neither a command nor a url", node.key),
                near.next().unwrap_or("give it the program to start, or its address".to_owned()),
            ));
        }
        let args = node.read(&["args"], Node::items)?.unwrap_or_default();
        let env = members(&["env", "environment"])?.into_iter().map(|variable: Node| {
            // TOML has no null.
            let is_unset = variable.read(&["unset"], Node::flag)? == Some(true);
            let value = (!variable.is_null() && !is_unset).then(|| variable.text()).transpose()?;
            Ok((variable.key.to_owned(), value))
        });
        let headers = members(&["headers", "http_headers"])?.into_iter();
        let enabled = node.read(&["enabled"], Node::flag)?.unwrap_or(true);
        Ok(Self {
            key: node.key.to_owned(),
            description: node.read(&["description"], Node::text)?,
            left_out: (!enabled).then_some(Unavailable::Disabled),
            url,
            headers: headers
                .map(|header: Node| Ok((header.key.to_owned(), header.text()?)))
                .collect::<Result<_, Mistake>>()?,
            command,
            args: words
                .map(Ok)
                .chain(args.into_iter().map(Node::text))
                .collect::<Result<_, _>>()?,
            env: env.collect::<Result<_, Mistake>>()?,
            cwd: node.read(&["cwd"], Node::text)?,
            ..Self::default()
        })
    }
}
