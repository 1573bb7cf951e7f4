use std::process::ExitCode;

use anyhow::{Result, ensure};
use toolsift_config::import;

use crate::{context::Context, output};

#[derive(clap::Args)]
pub struct Remove {
    /// The server's key in the config
    name: String,
}

impl Remove {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        ensure!(
            context.profile.is_none(),
            "`remove` takes a server from every profile\n  help: leave out --profile, or edit \
             that profile's `servers`"
        );
        let config = &context.paths.config_file;
        import::remove(&self.name, config, &context.environment)?;
        output::print(&format!("Removed {} from {}", self.name, config.display()))?;
        Ok(ExitCode::SUCCESS)
    }
}
