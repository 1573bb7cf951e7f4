use std::{io::IsTerminal, process::ExitCode};

use anyhow::{Result, ensure};
use toolsift_config::{HttpSettings, Secret};
use toolsift_gateway::{Service, State, serve_stdio};
use toolsift_listen::{Address, Listener, stored_token};

use crate::{context::Context, output};

const SHORT_TOKEN: usize = 16;

#[derive(clap::Args)]
pub struct Serve {
    /// Serve Streamable HTTP at /mcp instead: a port on loopback, or IP:PORT
    #[arg(long, value_name = "ADDR")]
    http: Option<Address>,
    /// List every tool directly, in place of search. One server's names get no prefix
    #[arg(long)]
    passthrough: bool,
    /// Write all that the model is sent into a folder under DIR, with the tokens of each item
    #[arg(long, value_name = "DIR")]
    dump: Option<std::path::PathBuf>,
}

impl Serve {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let config = context.config()?;
        ensure!(
            !config.is_nested,
            "toolsift was started by itself, on the same config\n  help: remove the server that starts it"
        );
        let (files, settings) = (config.files.clone(), config.http.clone());
        let http = self.http.map(|address| listen(address, &settings, context)).transpose()?;
        let gateway = context.open(config)?;
        for server in gateway.status().into_iter().filter(|server| server.state == State::Unusable)
        {
            tracing::warn!("{} is not started: {}", server.name, server.reason.unwrap_or_default());
        }
        if self.passthrough {
            gateway.pass_through();
        }
        if let Some(folder) = &self.dump {
            output::say(&format!("Dumping into {}", gateway.dump_into(folder)?.display()));
        }
        gateway.keep_up(files, context.loader());
        if let Some((listener, token)) = http {
            gateway.share();
            output::say(&format!("Listening on {}", listener.url()));
            listener.serve(&settings, &token, move || Service::shared(gateway.clone())).await;
        } else {
            if std::io::stdin().is_terminal() {
                output::say(
                    "Waiting for an MCP client on stdin. To try it by hand, use `toolsift search`.",
                );
            }
            serve_stdio(gateway).await?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn listen(
    address: Address,
    settings: &HttpSettings,
    context: &Context,
) -> Result<(Listener, Secret)> {
    let listener = Listener::bind(address)?;
    let token = match settings.token.clone() {
        Some(token) => token?,
        None => {
            let (token, file) = stored_token(&context.paths.state_dir)?;
            output::say(&format!("The bearer token is in {}", file.display()));
            token
        }
    };
    ensure!(
        token.expose().bytes().all(|byte| matches!(byte, b' '..=b'~')),
        "the token cannot be sent in a header\n  help: use printable ASCII characters"
    );
    if token.expose().len() < SHORT_TOKEN {
        tracing::warn!("the token is easy to guess. Use {SHORT_TOKEN} or more random characters");
    }
    if !listener.is_loopback() {
        tracing::warn!("other machines can connect, without TLS. Put a proxy with TLS in front");
    }
    Ok((listener, token))
}
