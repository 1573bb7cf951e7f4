use std::process::ExitCode;

use anyhow::{Result, bail};
use toolsift_config::Config;
use toolsift_gateway::{CallRequest, Scope};
use toolsift_shape::{count_tokens, text::count};

use super::call::as_text;
use crate::{context::Context, model, output, tokens::Tokens};

const CONFIG: &str = include_str!("../../../../config/demo.toml");

/// A query, and the call that it leads to. They only read, since the demo runs anywhere.
const STEPS: [(&str, &str, &str); 3] = [
    ("add two numbers", "everything__get-sum", r#"{"a": 19, "b": 23}"#),
    ("list the files in a directory", "filesystem__list_directory", r#"{"path": "."}"#),
    ("search the knowledge graph", "memory__search_nodes", r#"{"query": "toolsift"}"#),
];
const RESULT_LINES: usize = 6;

pub async fn run(context: &Context) -> Result<ExitCode> {
    let mut config = match context.has_own_config {
        true => context.config()?,
        false => Config::parse("demo.toml".as_ref(), CONFIG, &context.environment)?,
    };
    // Or `stats` would count these calls among the user's own.
    config.log.max_bytes = 0;
    let gateway = context.open(config)?;
    output::say("Starting the demo's servers. The first time, npx downloads them.");
    output::list_with_progress(&gateway, Scope::Missing).await;
    let servers = gateway.status();
    if let Some(server) = servers.iter().find(|server| server.listed_at.is_none()) {
        let reason = server.reason.as_deref().unwrap_or_default();
        bail!(
            "the demo cannot start {}: {reason}\n  help: it needs Node.js, with npx",
            server.name
        );
    }

    let embedded = model::download_and_embed(&gateway, context).await;
    output::say(&format!("Search is by {}", model::describe(&gateway, &embedded)));

    let tokens = Tokens::of(&gateway);
    let mut replies = 0;
    for (query, tool, arguments) in STEPS {
        let reply = gateway.answer_now(query, false)?.text;
        replies += count_tokens(&reply);
        output::print(&format!(
            "\n> search_tools {query:?}\n{reply}\n\n> call_tool {tool} {arguments}"
        ))?;
        let result =
            gateway.call(&mut CallRequest::new(tool.to_owned(), arguments.into())?).await?;
        let text = as_text(&result);
        if result.is_error() {
            bail!("{tool} failed: {text}");
        }
        let mut lines = text.lines();
        output::print(&lines.by_ref().take(RESULT_LINES).collect::<Vec<_>>().join("\n"))?;
        if let more @ 1.. = lines.count() {
            output::print(&format!("… and {}", count(more, "more line")))?;
        }
    }

    let table = tokens.table(Some((format!("The {} search replies above", STEPS.len()), replies)));
    output::print(&format!("\n{table}\nWith toolsift, a further server costs only its name."))?;
    Ok(ExitCode::SUCCESS)
}
