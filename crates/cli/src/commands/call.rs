use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
};

use anyhow::{Result, bail};
use serde_json::Value;
use toolsift_config::read_stdin;
use toolsift_gateway::{CallFailure, CallRequest, Gateway, Route, ToolResult};

use super::exit_code;
use crate::{context::Context, output};

#[derive(clap::Args)]
pub struct Call {
    /// The tool, as server__tool
    name: String,
    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
    /// Refuse unless the tool is known to be read-only
    #[arg(long)]
    read_only: bool,
    /// Approve the call, where the policy would ask
    #[arg(long)]
    yes: bool,
    /// Print the whole result as JSON, in place of its text
    #[arg(long)]
    json: bool,
}

impl Call {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let arguments = match self.arguments {
            Some(dash) if dash == "-" => tokio::task::spawn_blocking(read_stdin).await??,
            other => other.unwrap_or_default(),
        };
        let gateway = context.gateway()?;
        let request = CallRequest::new(self.name, arguments.into());
        let result = async {
            let mut request = request?;
            request.route = if self.read_only { Route::ReadOnly } else { Route::Any };
            request.is_approved = self.yes;
            call_asking(&gateway, request).await
        };
        let result = result.await;
        if let Err(CallFailure::NeedsApproval(tool)) = &result {
            bail!("{tool} needs your approval\n  help: run this in a terminal, or add --yes");
        }
        let result = if self.json { result.unwrap_or_else(ToolResult::error) } else { result? };
        if self.json {
            output::print_json(&result.json())?;
        } else {
            output::print(&as_text(&result))?;
        }
        Ok(exit_code(!result.is_error()))
    }
}

async fn call_asking(
    gateway: &Gateway,
    mut request: CallRequest,
) -> Result<ToolResult, CallFailure> {
    loop {
        let spinner = output::spinner("calling".to_owned());
        let result = gateway.call(&request).await;
        drop(spinner);
        match result {
            Err(CallFailure::NeedsApproval(tool)) if stdin().is_terminal() => {
                request.is_approved = output::confirm(&request.question()).await;
                if !request.is_approved {
                    return Err(CallFailure::Declined(tool));
                }
            }
            result => return result,
        }
    }
}

pub fn as_text(result: &ToolResult) -> String {
    let text = |block: &Value| {
        let kind = block["type"].as_str().unwrap_or("content");
        match (block["text"].as_str().or(block["resource"]["text"].as_str()), block["uri"].as_str())
        {
            (Some(text), _) => text.to_owned(),
            (None, Some(uri)) => format!("[{kind}: {uri}]"),
            (None, None) => format!("[{kind}: use --json to get it]"),
        }
    };
    result.blocks().iter().map(text).collect::<Vec<_>>().join("\n")
}
