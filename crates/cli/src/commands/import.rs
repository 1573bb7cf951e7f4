use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use serde_json::{Value, json};
use toolsift_config::{
    Config,
    import::{self, Fate, FileReport, Invocation, Plan},
};
use toolsift_gateway::Scope;
use toolsift_shape::text::{count, one_line};

use super::status;
use crate::{context::Context, model, output, tokens::Tokens};

#[derive(clap::Args)]
pub struct Import {
    /// Clients' files. Without any, each client's own is found; a project's is never
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Carry out the plan, then index. Without this, nothing is written or started
    #[arg(long)]
    apply: bool,
    /// Take imports back: all of them, or those of the files named
    #[arg(long, conflicts_with = "apply")]
    undo: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Import {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        if self.undo {
            return self.undo(context);
        }
        let Context { paths, environment, .. } = context;
        let config = environment.cwd.join(&paths.config_file);
        let invocation = Invocation {
            binary: binary()?,
            config: context.has_own_config.then(|| config.clone()),
        };
        let mut plan = Plan::new(&self.files, &invocation, paths, environment)?;
        let is_applied = self.apply && !plan.is_empty();
        if is_applied {
            plan.apply()?;
        }
        let mut report = json!({ "config": config, "applied": is_applied, "files": plan.files });
        report["closed_profiles"] = plan.closed_profiles().into();
        if !self.json {
            let files = plan.files.iter().map(|file| describe(file) + "\n\n");
            let closed = plan.closed_profiles().iter().map(|name| {
                format!("The profile {name} had every server, and now lists those it had.\n\n")
            });
            let details: String = files.chain(closed).collect();
            output::print(&(details + &self.summary(&plan, context)))?;
        }
        // Also when nothing was left to move: the last run may have been stopped just here.
        if self.apply && config.exists() {
            report["index"] = self.index(context).await?;
        }
        if self.json {
            output::print_json(&format!("{report:#}"))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// A server that fails here does not fail the import, which is done.
    async fn index(&self, context: &Context) -> Result<Value> {
        let config = Config::load(&context.paths.config_file, &context.environment)?;
        let gateway = context.open(config)?;
        output::list_with_progress(&gateway, Scope::Missing).await;
        gateway.prepare_search()?;
        let embedded = model::download_and_embed(&gateway, context).await;
        let servers = gateway.status();
        let has_tools = servers.iter().any(|server| server.tools > 0);
        let tokens = has_tools.then(|| Tokens::of(&gateway));
        if !self.json {
            output::print("")?;
            status::print(&gateway, &embedded, context, false)?;
            tokens.iter().try_for_each(|t| output::print(&format!("\n{}", t.table(None))))?;
        }
        Ok(json!({
            "servers": Value::from_iter(servers.iter().map(status::json)),
            "tokens": tokens.map(|tokens| json!({ "direct": tokens.direct, "toolsift": tokens.ours })),
        }))
    }

    fn summary(&self, plan: &Plan, context: &Context) -> String {
        let config = context.paths.config_file.display();
        let mut fates = plan.files.iter().flat_map(|file| &file.servers).map(|server| &server.fate);
        let secrets = match fates.any(|fate| matches!(fate, Fate::Move { secrets: 1.., .. })) {
            true => format!(", and their secrets to {}", plan.secrets_file().display()),
            false => String::new(),
        };
        if plan.files.is_empty() {
            "Found no client's config. Name one: toolsift import FILE".to_owned()
        } else if plan.is_empty() {
            "There is nothing to import.".to_owned()
        } else if self.apply {
            format!(
                "Moved the servers to {config}{secrets}.\nBackups are in {}, and `toolsift import \
                 --undo` goes back.\nRestart your clients.",
                plan.backups().display()
            )
        } else {
            format!("Nothing is changed yet. With --apply, the servers move to {config}{secrets}.")
        }
    }

    fn undo(&self, context: &Context) -> Result<ExitCode> {
        let undone = import::undo(&self.files, &context.paths, &context.environment)?;
        let lines = undone.iter().map(|file| match (file.exact, file.path.display()) {
            (true, path) if file.path.exists() => format!("Restored {path}\n"),
            (true, path) => format!("Removed {path}\n"),
            (false, path) => format!("Took the import out of {path}, and kept the later edits\n"),
        });
        match (self.json, undone.is_empty()) {
            (true, _) => output::print_json(&format!("{:#}", json!({ "undone": undone })))?,
            (false, true) => output::print("There is no import to undo.")?,
            (false, false) => {
                output::print(&(lines.collect::<String>() + "Restart your clients."))?
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// A link on the PATH outlives an upgrade, which the file behind it may not.
fn binary() -> Result<PathBuf> {
    let file = std::env::current_exe()?;
    let (real, search) = (file.canonicalize()?, std::env::var_os("PATH").unwrap_or_default());
    let links = std::env::split_paths(&search).map(|folder| folder.join("toolsift"));
    let mut ours = links.filter(|link| link.canonicalize().is_ok_and(|target| target == real));
    Ok(ours.find(|link| link.is_absolute()).unwrap_or(file))
}

fn describe(file: &FileReport) -> String {
    let mut heading = format!("{}: {}", file.client, file.path.display());
    heading.extend(file.project.iter().map(|folder| format!(", in {}", folder.display())));
    let rows = file.servers.iter().map(|server| {
        [format!("  {}", one_line(&server.name)), one_line(&fate(&server.name, &server.fate))]
    });
    let mut lines = [vec![heading], output::table(&Vec::from_iter(rows))].concat();
    lines.extend(file.problem.iter().map(|problem| format!("  Passed over: {problem}")));
    lines.extend(file.profile.iter().map(|name| format!("  Its entry serves the profile {name}")));
    if lines.len() == 1 {
        lines.push("  No servers to move".to_owned());
    }
    lines.join("\n")
}

fn fate(name: &str, fate: &Fate) -> String {
    match fate {
        Fate::Stay { reason } => format!("stays: {reason}"),
        Fate::Move { key, merged, enabled, secrets, rules } => {
            let action = match merged {
                true => format!("merges with {key}"),
                false if key == name => "moves".to_owned(),
                false => format!("moves as {key}"),
            };
            let notes = [
                Some(action),
                (!enabled).then(|| "still disabled".to_owned()),
                (*secrets > 0).then(|| count(*secrets, "private value")),
                (*rules > 0).then(|| count(*rules, "rule")),
            ];
            Vec::from_iter(notes.into_iter().flatten()).join(", ")
        }
    }
}
