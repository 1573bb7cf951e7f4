use std::{num::NonZero, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::builder::TypedValueParser;
use toolsift_gateway::{Format, Scope, SearchRequest};

use crate::{context::Context, model, output};

#[derive(clap::Args)]
pub struct Search {
    /// What the tool should do, or its name. Leave it out to browse
    query: Vec<String>,
    /// Search only this server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// How many hits to show, up to 50 [default: 2 to 5]
    #[arg(long, value_name = "N")]
    limit: Option<NonZero<usize>>,
    /// How to write schemas
    #[arg(long, default_value = "signature", value_parser = format_parser())]
    format: Format,
    /// Search files from `index --export` in place of the config's servers
    #[arg(long, value_name = "DIR")]
    catalog: Option<PathBuf>,
    /// Show why each hit ranked where it did
    #[arg(long)]
    explain: bool,
    /// Print the reply and the names of its hits as JSON
    #[arg(long)]
    json: bool,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    clap::builder::PossibleValuesParser::new(["signature", "json"])
        .map(|name| if name == "json" { Format::Json } else { Format::Signature })
}

impl Search {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let gateway = context.gateway_on(self.catalog.as_deref())?;
        // Nobody would finish a listing that this process left, so it waits for them all.
        if self.server.is_none() {
            output::list_with_progress(&gateway, Scope::Missing).await;
        }
        // `index` cannot embed exported files, so that is done here.
        let embedded = match self.catalog {
            Some(_) => model::embed(&gateway).await,
            None => gateway.load_embeddings(),
        };
        let Self { query, server, limit, format, explain, .. } = self;
        let limit = limit.map(NonZero::get);
        let request =
            SearchRequest { queries: vec![query.join(" ")], server, limit, format, explain };
        let reply = gateway.search(request).await?;
        if self.json {
            output::print_json(&serde_json::to_string_pretty(&reply)?)?;
        } else {
            output::print(&reply.text)?;
            for explanation in &reply.explanations {
                let ranked_by = model::describe(&gateway, &embedded);
                output::print(&format!(
                    "\n{}",
                    super::explain::write(&reply, explanation, &ranked_by)
                ))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
