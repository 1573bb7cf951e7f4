use std::process::ExitCode;

use anyhow::Result;
use toolsift_gateway::{ReadRequest, Reader};

use super::call::print;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Read {
    handle: String,
    /// A jq filter
    #[arg(long, value_name = "FILTER")]
    select: Option<String>,
    /// A regular expression, whose matches are shown with their surroundings
    #[arg(long, value_name = "PATTERN")]
    grep: Option<String>,
    /// Print the whole result as JSON, in place of its text
    #[arg(long)]
    json: bool,
}

impl Read {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self { handle, select, grep, json } = self;
        let request = ReadRequest { handle, select, grep, offset: 0, reader: Reader::Shell };
        print(Ok(context.gateway()?.read_result(request).await?), json)
    }
}
