use std::{io::IsTerminal, process::ExitCode, sync::Arc};

use anyhow::{Result, ensure};
use toolsift_config::Config;
use toolsift_gateway::{Gateway, Service, State, serve_stdio};
use toolsift_listen::{Address, Admission, Listener, Oversight, OwnToken, stored_token};

use crate::{context::Context, output};

const SHORT_TOKEN: usize = 16;

#[derive(clap::Args)]
pub struct Serve {
    /// Serve Streamable HTTP at /mcp instead: a port on loopback, or IP:PORT
    #[arg(long, value_name = "ADDR")]
    http: Option<Address>,
    /// Also serve /metrics and the probes on this address, without a token
    #[arg(long, value_name = "ADDR", requires = "http")]
    metrics: Option<Address>,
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
        let http = self.http.map(|address| listen(address, &config, context)).transpose()?;
        let scrapers = self.metrics.map(Listener::bind).transpose()?;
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
        if let Some((listener, own_token)) = http {
            gateway.share();
            output::say(&format!("Listening on {}", listener.url()));
            let admission = admission(own_token, gateway.clone());
            let oversight = oversee(&gateway, scrapers, context)?;
            listener
                .serve(&settings, admission, oversight, move |identity| {
                    Service::shared(gateway.of(identity))
                })
                .await?;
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

fn oversee(
    gateway: &Arc<Gateway>,
    scrapers: Option<Listener>,
    context: &Context,
) -> Result<Oversight> {
    #[cfg(unix)]
    toolsift_gateway::raise_open_files();
    if let Some(scrapers) = &scrapers {
        output::say(&format!("Metrics are at http://{}/metrics", scrapers.address()));
    }
    let (sender, terminated) = tokio::sync::oneshot::channel();
    context.on_terminate.set(Some(sender));
    Ok(Oversight {
        registry: gateway.metrics()?,
        scrapers,
        stop: Box::pin(async { terminated.await.unwrap_or_default() }),
        idle: Box::pin(gateway.clone().idle()),
    })
}

fn admission(own_token: Option<OwnToken>, gateway: Arc<Gateway>) -> Admission {
    Admission {
        own_token,
        identities: gateway.identities(),
        refresh: Box::new(move || {
            let gateway = gateway.clone();
            Box::pin(async move { gateway.follow_config().await })
        }),
    }
}

fn listen(
    address: Address,
    config: &Config,
    context: &Context,
) -> Result<(Listener, Option<OwnToken>)> {
    let listener = Listener::bind(address)?;
    let token = own_token(config, context)?;
    if !listener.is_loopback() {
        tracing::warn!("other machines can connect, without TLS. Put a proxy with TLS in front");
    }
    Ok((listener, token))
}

fn own_token(config: &Config, context: &Context) -> Result<Option<OwnToken>> {
    let token = match config.http.token.clone() {
        Some(token) => token?,
        None if !config.identities.is_empty() => return Ok(None),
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
    Ok(Some(OwnToken { token, is_generated: config.http.token.is_none() }))
}
