mod call;
mod demo;
mod index;
mod search;
mod serve;
mod status;

use std::process::ExitCode;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the gateway for an MCP client, on stdin and stdout
    Serve,
    /// List every server's tools into the cache
    Index(index::Index),
    /// Find tools, and print what a model would see
    Search(search::Search),
    /// Call a tool
    Call(call::Call),
    /// Show what is known of each server, without starting any
    Status(status::Status),
    /// Search and call three reference servers, and count the tokens saved (needs npx)
    Demo,
}

impl Command {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve => serve::run(context).await,
            Self::Index(index) => index.run(context).await,
            Self::Search(search) => search.run(context).await,
            Self::Call(call) => call.run(context).await,
            Self::Status(status) => status.run(context),
            Self::Demo => demo::run(context).await,
        }
    }
}

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
