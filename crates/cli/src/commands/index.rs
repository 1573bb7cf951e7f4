use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use toolsift_gateway::{Scope, State};
use toolsift_shape::text::count;

use super::{exit_code, status};
use crate::{context::Context, model, output};

#[derive(clap::Args)]
pub struct Index {
    /// Also write one {"server", "tools"} file for each server
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Index {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let gateway = context.gateway()?;
        output::list_with_progress(&gateway, Scope::All).await;
        // Embedding builds the index on its way, from the same documents.
        let embedded = model::download_and_embed(&gateway, context).await;
        gateway.prepare_search()?;
        status::print(&gateway, &embedded, context, self.json)?;
        if let Some(folder) = self.export {
            let files = count(gateway.export(&folder)?, "file");
            output::say(&format!("Wrote {files} to {}", folder.display()));
        }
        Ok(exit_code(gateway.status().iter().all(|server| server.state != State::Failed)))
    }
}
