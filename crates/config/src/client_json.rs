//! A client's `mcpServers` JSON, unchanged.
//!
//! The file is not ours, so keys that we do not know are ignored, and an entry that we
//! cannot use costs only that server. Whatever narrows access is honoured.

use crate::{
    Environment, Mistake, Timeouts, ToolFilter, Unavailable,
    error::nearest,
    server::Draft,
    source::Source,
    tree::{Node, Tree},
};

pub(crate) fn read(source: &Source, environment: &Environment) -> Result<Vec<Draft>, Mistake> {
    let tree = Tree::from_json(source)?;
    let root = tree.root(source);
    // Claude Code's own file also holds servers, and switches, for each project.
    let project = root.get("projects").and_then(|all| all.get(&environment.cwd.to_string_lossy()));
    let tables = [Some(root), project].map(|scope| scope?.get("mcpServers"));
    if tables.iter().all(Option::is_none) {
        return Err(no_servers(root));
    }
    let mut entries: Vec<Node> = Vec::new();
    for table in tables.into_iter().flatten() {
        let members = table.members()?;
        entries.retain(|earlier| members.iter().all(|member| member.key != earlier.key));
        entries.extend(members);
    }

    let list = |scope: Option<Node>, key| scope.map_or(Ok(None), |s| s.read(&[key], Node::texts));
    let mut disabled = list(project, "disabledMcpServers")?.unwrap_or_default();
    disabled.extend(list(root.get("mcp"), "excluded")?.unwrap_or_default());
    let switches = ToolFilter { include: list(root.get("mcp"), "allowed")?, exclude: disabled };

    let drafts = entries.into_iter().map(|node| {
        let mut draft = server(node).unwrap_or_else(|mistake| Draft {
            key: node.key.to_owned(),
            left_out: Some(Unavailable::Mistake(mistake)),
            // The variables that it names must still be kept from the other servers.
            args: node.all_texts(),
            ..Draft::default()
        });
        match is_switched_off(node).map(|is_off| is_off || !switches.allows(node.key)) {
            Ok(false) => {}
            Ok(true) => draft.left_out = Some(Unavailable::Disabled),
            Err(mistake) => draft.left_out = Some(Unavailable::Mistake(mistake)),
        }
        draft
    });
    Ok(drafts.collect())
}

fn is_switched_off(node: Node) -> Result<bool, Mistake> {
    let flag = |key| node.read(&[key], Node::flag);
    Ok(flag("disabled")? == Some(true) || flag("enabled")? == Some(false))
}

fn no_servers(root: Node) -> Mistake {
    let cause = "there is no `mcpServers` object";
    let members = root.members().unwrap_or_default();
    match members.into_iter().find(|member| nearest(member.key, &["mcpServers"]).is_some()) {
        Some(near) => near.mistake(cause, format!("rename `{}` to `mcpServers`", near.key)),
        None => root.mistake(cause, r#"list servers like { "mcpServers": { "NAME": { … } } }"#),
    }
}

fn server(node: Node) -> Result<Draft, Mistake> {
    // Cline nests how to connect one level down.
    let nested = node.get("transport").filter(|inner| inner.members().is_ok());
    let connection = nested.unwrap_or(node);
    let mut draft = Draft::read(connection, &["httpUrl", "url", "serverUrl"])?;
    if let Some(kind) = connection.get("type") {
        match kind.text()?.to_lowercase().replace(['-', '_'], "").as_str() {
            "stdio" | "local" if !draft.command.is_empty() => draft.url = None,
            "http" | "streamablehttp" if draft.url.is_some() => {}
            _ => {
                return Err(kind.mistake(
                    format!("toolsift cannot reach `{}` by this type", node.key),
                    "use \"stdio\" with a command, or \"http\" with a Streamable HTTP url",
                ));
            }
        }
    }
    let call = node.read(&["timeout"], |timeout| {
        // Some clients count seconds, and none is run with less than a second.
        let number = timeout.number()?;
        timeout.seconds(if number < 1000.0 { number } else { number / 1000.0 })
    })?;
    let excluded = |key| node.read(&[key], Node::texts).map(Option::unwrap_or_default);
    let defaults = Timeouts::default();
    Ok(Draft {
        key: node.key.to_owned(),
        env_files: node.read(&["envFile", "env_file"], Node::texts)?.unwrap_or_default(),
        timeouts: Timeouts { call: call.unwrap_or(defaults.call), ..defaults },
        tools: ToolFilter {
            include: node.read(&["includeTools"], Node::texts)?,
            exclude: [excluded("excludeTools")?, excluded("disabledTools")?].concat(),
        },
        ..draft
    })
}
