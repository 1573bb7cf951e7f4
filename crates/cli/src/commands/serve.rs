use std::{io::IsTerminal, process::ExitCode};

use anyhow::{Result, ensure};
use toolsift_gateway::{State, serve_stdio};

use crate::{context::Context, output};

pub async fn run(context: &Context) -> Result<ExitCode> {
    let config = context.config()?;
    ensure!(
        !config.is_nested,
        "toolsift was started by itself, on the same config\n  help: remove the server that starts it"
    );
    let files = config.files.clone();
    let gateway = context.open(config)?;
    for server in gateway.status().into_iter().filter(|server| server.state == State::Unusable) {
        tracing::warn!("{} is not started: {}", server.name, server.reason.unwrap_or_default());
    }
    if std::io::stdin().is_terminal() {
        output::say(
            "Waiting for an MCP client on stdin. To try it by hand, use `toolsift search`.",
        );
    }
    gateway.keep_up(files, context.loader());
    serve_stdio(gateway).await?;
    Ok(ExitCode::SUCCESS)
}
