use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use toolsift_config::{
    Transport,
    import::{self, NewServer, Target},
};
use toolsift_shape::text::count;

use crate::{context::Context, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true).args(["url", "command"]))]
#[command(override_usage = "toolsift add [OPTIONS] <NAME> <URL>
       toolsift add [OPTIONS] <NAME> -- <COMMAND>...")]
pub struct Add {
    /// Starts the name of each of its tools
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    name: String,
    /// The address of a remote server
    url: Option<String>,
    /// A local server's program and its arguments
    #[arg(last = true)]
    command: Vec<String>,
    /// A variable for a local server. The value may hold ${NAME}
    #[arg(short, long, value_name = "NAME=VALUE", conflicts_with = "url")]
    env: Vec<String>,
    /// A header for a remote server. The value may hold ${NAME}
    #[arg(short = 'H', long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,
    /// How a remote server speaks [default: auto]
    #[arg(long, value_parser = ["auto", "http", "sse"], conflicts_with = "command")]
    transport: Option<String>,
    /// Shown to the model beside the name, and searched
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
}

impl Add {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let target = match self.url {
            Some(url) => {
                ensure!(
                    url.contains("://") || url.contains("${"),
                    "this is not an address\n  help: put `--` before a command, as in \
                     `toolsift add NAME -- npx some-server`"
                );
                let transport = match self.transport.as_deref() {
                    Some("http") => Transport::Http,
                    Some("sse") => Transport::Sse,
                    _ => Transport::Auto,
                };
                let mut headers = pairs(&self.header, ':', "--header 'NAME: VALUE'")?;
                headers.iter_mut().for_each(|(_, value)| *value = value.trim().to_owned());
                Target::Remote { url, headers, transport }
            }
            None => {
                let mut words = self.command.into_iter();
                let env = pairs(&self.env, '=', "--env NAME=VALUE")?;
                Target::Program {
                    command: words.next().unwrap_or_default(),
                    args: words.collect(),
                    env,
                }
            }
        };
        let (name, config) = (self.name, &context.paths.config_file);
        let server = NewServer { key: name.clone(), description: self.description, target };
        let added = import::add(server, context.profile.as_deref(), config, &context.environment)?;
        let mut lines = vec![format!("Added {name} to {}", config.display())];
        if added.secrets > 0 {
            let values = count(added.secrets, "private value");
            lines.push(format!("Put {values} in {}", added.secrets_file));
        }
        if !added.hidden_from.is_empty() {
            lines.push(format!(
                "These profiles do not have it: {}. List it under their `servers`, or add it with \
                 --profile NAME.",
                added.hidden_from.join(", ")
            ));
        }
        output::print(&lines.join("\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Not left to clap, whose errors quote the value.
fn pairs(written: &[String], separator: char, form: &str) -> Result<Vec<(String, String)>> {
    let pair = |text: &String| {
        let (name, value) = text.split_once(separator)?;
        let is_name = !name.is_empty() && !name.contains(char::is_whitespace);
        is_name.then(|| (name.to_owned(), value.to_owned()))
    };
    let pairs: Option<_> = written.iter().map(pair).collect();
    pairs.with_context(|| format!("a setting lacks its name or value\n  help: write {form}"))
}
