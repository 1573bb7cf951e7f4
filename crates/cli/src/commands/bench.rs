use std::{num::NonZero, path::PathBuf, process::ExitCode};

use anyhow::{Result, bail, ensure};
use toolsift_gateway::Scope;

use crate::{
    bench::{Receipt, Session},
    context::Context,
    output, queries,
    report::{Form, grouped},
};

#[derive(clap::Args)]
pub struct Bench {
    /// Count files from `index --export` in place of the config's servers
    #[arg(long, value_name = "DIR")]
    catalog: Option<PathBuf>,
    /// Fail if all schemas together take more tokens than this, or a server cannot be counted
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// How many of the heaviest tools to show
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZero<usize>,
    /// Measure search replies with the queries in this file, which is as for `eval`
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    #[command(flatten)]
    form: Form,
    #[command(flatten)]
    session: Session,
}

impl Bench {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let queries = self.queries.as_deref().map(queries::read).transpose()?;
        let queries = queries.map(|all| all.into_iter().map(|it| it.query).collect());
        let gateway = context.gateway_on(self.catalog.as_deref())?;
        // A budget is held against what the servers list today.
        let scope = if self.budget.is_some() { Scope::All } else { Scope::Missing };
        output::list_with_progress(&gateway, scope).await;
        let servers = gateway.status();
        if servers.iter().all(|server| server.tools == 0) {
            let reasons = servers.iter().filter_map(|it| Some((&it.name, it.reason.as_ref()?)));
            let reasons = reasons.map(|(name, reason)| format!("\n  {name}: {reason}"));
            bail!(
                "there are no tools to count{}\n  help: `toolsift import` brings in your servers, \
                 and `toolsift doctor` checks them",
                String::from_iter(reasons)
            );
        }
        let spinner = output::spinner("counting tokens".to_owned());
        let receipt = Receipt::new(&gateway, &self.session, queries, self.top.get())?;
        drop(spinner);
        self.form.show(&receipt, &receipt.report())?;
        if let Some(budget) = self.budget {
            let (tokens, missing) = (grouped(receipt.tokens), receipt.not_counted.join(", "));
            ensure!(
                receipt.tokens <= budget,
                "the schemas take {tokens} tokens, over the budget of {}",
                grouped(budget)
            );
            ensure!(missing.is_empty(), "the budget cannot be checked without {missing}");
        }
        Ok(ExitCode::SUCCESS)
    }
}
