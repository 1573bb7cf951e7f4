use std::{num::NonZero, process::ExitCode};

use anyhow::Result;

use super::log::Since;
use crate::{context::Context, report::Form, stats::Summary};

#[derive(clap::Args)]
pub struct Stats {
    #[command(flatten)]
    since: Since,
    /// How many tools to show
    #[arg(long, value_name = "N", default_value = "10")]
    top: NonZero<usize>,
    #[command(flatten)]
    form: Form,
}

impl Stats {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let (config, gateway) = (context.config()?, context.gateway()?);
        let summary = Summary::new(&gateway, &config, self.since.start())?;
        let report = summary.report(self.top.get(), &context.paths.config_file);
        self.form.show(&summary, &report)?;
        Ok(ExitCode::SUCCESS)
    }
}
