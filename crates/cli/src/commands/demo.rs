use std::process::ExitCode;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use toolsift_config::Config;
use toolsift_gateway::{CallRequest, Scope};
use toolsift_shape::text::count;

use super::call::as_text;
use crate::{context::Context, model, output};

const CONFIG: &str = include_str!("../../../../config/demo.toml");

/// A query, and the call that it leads to. They only read, since the demo runs anywhere.
const STEPS: [(&str, &str, &str); 3] = [
    ("add two numbers", "everything__get-sum", r#"{"a": 19, "b": 23}"#),
    ("list the files in a directory", "filesystem__list_directory", r#"{"path": "."}"#),
    ("search the knowledge graph", "memory__search_nodes", r#"{"query": "toolsift"}"#),
];
const RESULT_LINES: usize = 6;

pub async fn run(context: &Context) -> Result<ExitCode> {
    let gateway = if context.has_own_config {
        context.gateway()?
    } else {
        context.open(Config::parse("demo.toml".as_ref(), CONFIG, &context.environment)?)?
    };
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

    let encoding = tiktoken_rs::o200k_base()?;
    let tokens = |text: &str| encoding.encode_ordinary(text).len();
    let mut replies = 0;
    for (query, tool, arguments) in STEPS {
        let reply = gateway.answer_now(query, false)?.text;
        replies += tokens(&reply);
        output::print(&format!(
            "\n> search_tools {query:?}\n{reply}\n\n> call_tool {tool} {arguments}"
        ))?;
        let result = gateway.call(&CallRequest::new(tool.to_owned(), arguments.into())?).await?;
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

    // A client shows the model these parts of a tool, and no others.
    let schema = |tool: &Value| {
        let shown = ["name", "description", "inputSchema"].map(|key| (key, json!(tool[key])));
        tokens(&Value::from_iter(shown).to_string())
    };
    let files = gateway.exported();
    let tools: Vec<&Value> =
        files.iter().filter_map(|(_, file)| file["tools"].as_array()).flatten().collect();
    let direct: usize = tools.iter().copied().map(schema).sum();
    let ours = gateway.tools().iter().map(schema).sum::<usize>() + tokens(&gateway.instructions());
    let saved = direct as i64 - (ours + replies) as i64;
    let rows = [
        (format!("All {} loaded up front", count(tools.len(), "tool")), direct as i64),
        ("toolsift's tools and instructions".to_owned(), ours as i64),
        (format!("The {} search replies above", STEPS.len()), replies as i64),
        (format!("Saved ({}%)", 100 * saved / direct.max(1) as i64), saved),
    ];
    let table = output::table(&rows.map(|(label, tokens)| [label, format!("{tokens:>6}")]));
    output::print(&format!(
        "\nTokens (o200k)\n{}\nWith toolsift, a further server costs only its name.",
        table.join("\n")
    ))?;
    Ok(ExitCode::SUCCESS)
}
