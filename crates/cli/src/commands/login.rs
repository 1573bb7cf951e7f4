use std::{
    io::{BufRead, Read},
    process::{ExitCode, Stdio},
    sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::{sync::mpsc, time::timeout};
use toolsift_config::{Config, Launch};
use toolsift_gateway::{Scope, State};
use toolsift_login::{Account, Protection, SignInOptions};
use toolsift_shape::text::count;
use toolsift_store::Store;

use crate::{context::Context, output, selection};

const MAX_PASTED_BYTES: u64 = 1 << 20;
const LISTING_AFTER_LOGOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Login {
    /// The server's name in the config
    name: String,
    /// Only print the address to open. Paste back the one that the browser ends on
    #[arg(long)]
    no_browser: bool,
    /// What protects the login [default: the keychain if there is one]
    #[arg(long, value_parser = store_parser())]
    store: Option<Protection>,
    /// Accept a sign-in page on another origin than its issuer, whose answer lacks `iss`
    #[arg(long)]
    allow_missing_issuer: bool,
}

#[derive(clap::Args)]
pub struct Logout {
    /// The server's name in the config
    name: String,
}

fn store_parser() -> impl TypedValueParser<Value = Protection> {
    PossibleValuesParser::new(["keychain", "file"])
        .map(|name| if name == "file" { Protection::File } else { Protection::Keychain })
}

impl Login {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let Self { name, no_browser, store, allow_missing_issuer } = self;
        let (config, position, account) = account(context, &name)?;
        let failed = |error| anyhow!("cannot sign in to {name}: {error}");
        let options = SignInOptions { store, allows_missing_issuer: allow_missing_issuer };
        let sign_in = account.sign_in(options).await.map_err(failed)?;
        output::say(&format!(
            "To sign in to {name}, open:\n\n{}\n\nIf the browser is on another machine, it ends \
             on a page that does not load. Paste that page's address here.",
            sign_in.page
        ));
        if !no_browser && let Err(error) = open_browser(sign_in.page.as_str(), &config) {
            tracing::info!("no browser opened: {error}");
        }
        let mistaken = || output::say("That is not the answer to this sign-in. Paste all of it.");
        let path = account.place();
        output::say(&match sign_in.finish(pasted_lines(), mistaken).await.map_err(failed)? {
            Protection::Keychain => {
                "Signed in. The login is encrypted with a key in the keychain.".into()
            }
            Protection::File => format!("Signed in. The login is in the private file {path}"),
            Protection::Shared => "Signed in. The login is in the store, encrypted.".into(),
        });

        let gateway = context.open(config)?;
        output::list_with_progress(&gateway, Scope::All).await;
        match gateway.status().swap_remove(position) {
            server if server.state == State::Ready => {
                output::print(&format!("{name} has {}", count(server.tools, "tool")))?;
                Ok(ExitCode::SUCCESS)
            }
            server => bail!("{name} cannot be listed: {}", server.reason.unwrap_or_default()),
        }
    }
}

impl Logout {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let (config, _, account) = account(context, &self.name)?;
        if account.sign_out().await? {
            // So that `status` learns what the server now says.
            let gateway = context.open(config)?;
            let _ = timeout(LISTING_AFTER_LOGOUT, gateway.list(Scope::All, |_| ())).await;
            output::say(&format!("Signed out of {}.", self.name));
        } else {
            output::say(&format!("{} has no login.", self.name));
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The config with that server alone, its position there, and its account.
fn account(context: &Context, name: &str) -> Result<(Config, usize, Arc<Account>)> {
    let mut config = context.config()?;
    let position = selection::position(&config, name)?;
    selection::keep(&mut config, &[position]);
    let server = &config.servers[position];
    let account = match &server.launch {
        Ok(Launch::Http(remote)) => Account::of(
            remote,
            &server.redactor,
            &Store::open(config.store.as_ref(), &context.paths)?,
        ),
        Ok(Launch::Stdio(_)) => {
            bail!("{name} is a local server, so toolsift keeps no login for it")
        }
        Err(reason) => bail!("{name} cannot be used: {reason}"),
    };
    let Some(account) = account else {
        bail!(
            "{name} has credentials of its own\n  help: remove its Authorization header, or the \
             user in its url"
        );
    };
    Ok((config, position, account))
}

/// A browser outlives us, so it must not inherit what opens the store.
fn open_browser(page: &str, config: &Config) -> std::io::Result<()> {
    if config.store.is_none() {
        return open::that_detached(page);
    }
    let is_open = open::commands(page).into_iter().any(|mut command| {
        for name in config.store_variables() {
            command.env_remove(name);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().is_ok()
    });
    is_open.ok_or(std::io::ErrorKind::NotFound.into())
}

fn pasted_lines() -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel(1);
    // A read of stdin cannot be cancelled.
    std::thread::spawn(move || {
        let lines = std::io::stdin().lock().take(MAX_PASTED_BYTES).lines().map_while(Result::ok);
        lines.filter(|line| !line.trim().is_empty()).try_for_each(|line| sender.blocking_send(line))
    });
    receiver
}
