use std::process::ExitCode;

use anyhow::Result;
use serde_json::Value;
use toolsift_config::read_stdin;
use toolsift_gateway::{CallRequest, ToolResult};
use toolsift_shape::text::one_line;

use super::exit_code;
use crate::{context::Context, output};

#[derive(clap::Args)]
pub struct Call {
    /// The tool, as server__tool
    name: String,
    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON")]
    arguments: Option<String>,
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
        let spinner = output::spinner(format!("calling {}", one_line(&self.name)));
        let call = async { gateway.call(CallRequest::new(self.name, arguments.into())?).await };
        let result = call.await;
        drop(spinner);
        let result = if self.json { result.unwrap_or_else(ToolResult::error) } else { result? };
        if self.json {
            output::print_json(&result.json())?;
        } else {
            output::print(&as_text(&result))?;
        }
        Ok(exit_code(!result.is_error()))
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
