use std::{
    io::{IsTerminal, stdin},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use toolsift_gateway::{Change, Pending, Scope};
use toolsift_shape::text::count;

use crate::{changes, context::Context, output};

#[derive(clap::Args)]
pub struct Approve {
    /// Servers, or tools as server__tool. By default, all that has changed
    #[arg(value_name = "SERVER|TOOL")]
    names: Vec<String>,
    /// Show the changes, and accept none
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Do not ask on a terminal
    #[arg(long)]
    yes: bool,
}

impl Approve {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let gateway = context.gateway()?;
        output::list_with_progress(&gateway, Scope::Missing).await;
        let mut pending = gateway.pending();
        for name in &self.names {
            let knows = |server: &Pending| {
                server.is_of(name) || server.changes.iter().any(|it| it.tool.as_ref() == Some(name))
            };
            ensure!(
                pending.iter().any(knows) || gateway.has_tool(name),
                "there is no server or tool named {name}\n  help: `toolsift status` lists what has changed"
            );
        }
        pending.retain_mut(|server| self.narrow(server));

        let total: usize = pending.iter().map(|server| server.changes.len()).sum();
        if total > 0 {
            output::print(&pending.iter().flat_map(shown).collect::<Vec<_>>().join("\n"))?;
            if self.dry_run {
                return Ok(ExitCode::SUCCESS);
            }
            let asks = stdin().is_terminal() && !self.yes;
            ensure!(
                !asks || output::confirm("Approve these changes?").await,
                "nothing was approved"
            );
        }
        pending.iter().try_for_each(|server| gateway.approve(server))?;
        output::print(&match total {
            0 => "Nothing has changed.".to_owned(),
            _ => format!("Approved {}.", count(total, "change")),
        })?;
        Ok(ExitCode::SUCCESS)
    }

    /// Keeps the changes that were named, and says whether the server is concerned at all.
    fn narrow(&self, server: &mut Pending) -> bool {
        if self.names.is_empty() || self.names.iter().any(|name| server.is_of(name)) {
            return true;
        }
        server.changes.retain(|it| it.tool.as_ref().is_some_and(|tool| self.names.contains(tool)));
        !server.changes.is_empty()
    }
}

fn shown(server: &Pending) -> impl Iterator<Item = String> {
    let lines = |change: &Change| {
        let details = changes::details(change).into_iter().map(|line| format!("    {line}"));
        [format!("  {}", changes::summary(change))].into_iter().chain(details)
    };
    let heading = server.changes.first().map(|_| server.server().to_owned());
    heading.into_iter().chain(server.changes.iter().flat_map(lines))
}
