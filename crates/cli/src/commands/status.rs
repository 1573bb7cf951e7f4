use std::{process::ExitCode, time::SystemTime};

use anyhow::Result;
use serde_json::{Value, json};
use toolsift_gateway::{Gateway, NoEmbeddings, ServerStatus, State};
use toolsift_shape::text::count;

use crate::{changes, context::Context, model, output};

/// For each server. `approve` shows them all.
const MOST_CHANGES: usize = 10;

#[derive(clap::Args)]
pub struct Status {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Status {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let gateway = context.gateway()?;
        print(&gateway, &gateway.load_embeddings(), context, self.json)?;
        Ok(ExitCode::SUCCESS)
    }
}

pub fn print(
    gateway: &Gateway,
    embedded: &Result<(), NoEmbeddings>,
    context: &Context,
    as_json: bool,
) -> Result<()> {
    let (servers, problems, search) =
        (gateway.status(), gateway.config_problems(), model::describe(gateway, embedded));
    let config = context.paths.config_file.display().to_string();
    let tools = servers.iter().map(|server| server.tools).sum();
    if as_json {
        let servers = Value::from_iter(servers.iter().map(json));
        let search = json!({ "mode": model::mode(embedded), "detail": search });
        let report = json!({ "config": config, "tools": tools, "search": search, "problems": problems, "servers": servers });
        return output::print_json(&format!("{report:#}"));
    }

    let heading = ["SERVER", "STATE", "TOOLS", "PROTOCOL", "LISTED"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(servers.iter().map(row)).collect();
    let mut table = output::table(&rows).into_iter();
    let mut lines = Vec::from_iter(table.next());
    for (server, row) in servers.iter().zip(table) {
        lines.push(row);
        let notes = server.reason.iter().chain(&server.problems).chain(&server.approval_problem);
        lines.extend(notes.map(|note| format!("  {note}")));
        let (shown, more) = server.changes.split_at(server.changes.len().min(MOST_CHANGES));
        lines.extend(shown.iter().map(|change| format!("  {}", changes::summary(change))));
        lines.extend(more.first().map(|_| format!("  and {}", count(more.len(), "more change"))));
    }
    lines.push(format!(
        "\n{} from {} in {config}",
        count(tools, "tool"),
        count(servers.len(), "server")
    ));
    lines.push(format!("Search is by {search}"));
    lines.extend(problems);
    if servers.iter().any(|server| !server.changes.is_empty()) {
        lines.push("Run `toolsift approve` to see the changes in full and accept them.".to_owned());
    }
    if servers.iter().any(|server| server.state == State::Unlisted) {
        lines.push("Run `toolsift index` to list the rest.".to_owned());
    }
    output::print(&lines.join("\n"))
}

fn row(server: &ServerStatus) -> [String; 5] {
    let or_dash = |cell: Option<String>| cell.unwrap_or("-".to_owned());
    [
        server.name.clone(),
        format!("{:?}", server.state).to_lowercase(),
        or_dash(server.listed_at.map(|_| server.tools.to_string())),
        or_dash(server.protocol.clone()),
        or_dash(server.listed_at.map(age)),
    ]
}

fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() as usize / 60 {
        0 => "just now".to_owned(),
        minutes @ ..120 => format!("{} ago", count(minutes, "minute")),
        minutes @ ..2880 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}

pub fn json(server: &ServerStatus) -> Value {
    json!({
        "name": server.name,
        "state": server.state,
        "reason": server.reason,
        "tools": server.tools,
        "protocol": server.protocol,
        "listed_at": server.listed_at.map(|time| humantime::format_rfc3339_seconds(time).to_string()),
        "problems": Vec::from_iter(server.problems.iter().chain(&server.approval_problem)),
        "changes": Value::from_iter(server.changes.iter().map(changes::json)),
    })
}
