use std::{path::PathBuf, process::ExitCode};

use anyhow::{Result, bail};
use toolsift_config::{read_stdin, read_text};
use toolsift_gateway::{CallRequest, Reader};

use super::call::print;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Run {
    /// A JavaScript file, the name of a saved script, or - for stdin
    file: PathBuf,
    /// Its `params`, as a JSON object
    #[arg(value_name = "JSON")]
    params: Option<String>,
    /// Approve each of its calls for which the policy would ask
    #[arg(long)]
    yes: bool,
    /// Print the whole result as JSON, in place of its text
    #[arg(long)]
    json: bool,
}

impl Run {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let gateway = context.gateway()?;
        let saved = gateway.saved_script_at(&self.file);
        let mut request = CallRequest::new(saved.clone().unwrap_or_default(), self.params.into())?;
        (request.reader, request.approves_all) = (Reader::Shell, self.yes);
        let result = if saved.is_some() {
            gateway.call(&mut request).await
        } else if self.file.as_os_str() == "-" {
            gateway.run_script(&tokio::task::spawn_blocking(read_stdin).await??, &request).await
        } else if !self.file.exists() {
            bail!(
                "{} is neither a file nor a saved script. `toolsift status` says why a script is left out",
                self.file.display()
            );
        } else {
            gateway.run_script(&read_text(&self.file)?, &request).await
        };
        print(result, self.json)
    }
}
