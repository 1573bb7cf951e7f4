//! What every command starts from.

use std::{
    cell::{Cell, OnceCell},
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Result;
use tokio::sync::oneshot;
use toolsift_config::{CLIENTS, Client, Config, ConfigError, Environment, Paths};
use toolsift_gateway::Gateway;

#[derive(clap::Args)]
pub struct Options {
    /// A toolsift TOML file, or a client's own config
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Whose file it is, where its path does not tell
    #[arg(long, global = true, value_name = "NAME", hide_possible_values = true)]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(CLIENTS.iter().map(|c| c.name)))]
    client: Option<String>,
    /// Use only the servers and tools of this profile
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// Log to stderr: -v for servers starting and stopping, -vv for their own stderr too
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// How stderr is written
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text")]
    #[arg(env = "TOOLSIFT_LOG_FORMAT", hide_env_values = true)]
    pub log_format: crate::logging::Format,
}

pub struct Context {
    pub environment: Environment,
    pub paths: Paths,
    pub has_own_config: bool,
    pub profile: Option<String>,
    /// Set by a command that answers the first SIGTERM itself.
    pub on_terminate: Cell<Option<oneshot::Sender<()>>>,
    gateway: OnceCell<Arc<Gateway>>,
}

impl Context {
    pub fn new(options: Options) -> Result<Self> {
        let client = options.client.as_deref().and_then(Client::named);
        let environment = Environment { client, ..Environment::current() };
        let mut paths = Paths::discover(&environment)?;
        let has_own_config = options.config.is_some();
        paths.config_file = options.config.unwrap_or(paths.config_file);
        Ok(Self {
            environment,
            paths,
            has_own_config,
            profile: options.profile,
            on_terminate: Cell::new(None),
            gateway: OnceCell::new(),
        })
    }

    pub fn config(&self) -> Result<Config, ConfigError> {
        self.loader()()
    }

    /// Reads the config afresh each time.
    pub fn loader(&self) -> impl Fn() -> Result<Config, ConfigError> + Send + Sync + 'static {
        let (path, environment, profile) =
            (self.paths.config_file.clone(), self.environment.clone(), self.profile.clone());
        move || {
            let config = Config::load(&path, &environment)?;
            profile.iter().try_fold(config, |config, name| config.with_profile(name))
        }
    }

    pub fn gateway(&self) -> Result<Arc<Gateway>> {
        self.open(self.config()?)
    }

    /// On exported files, if there are any. For those a config is optional.
    pub fn gateway_on(&self, catalog: Option<&Path>) -> Result<Arc<Gateway>> {
        let Some(catalog) = catalog else { return self.gateway() };
        let gateway = self.open(match self.config() {
            Err(ConfigError::Missing(_)) if !self.has_own_config => Config::default(),
            other => other?,
        })?;
        gateway.use_exported(catalog)?;
        Ok(gateway)
    }

    /// Opens the one gateway of this run, which is closed however the command ends.
    pub fn open(&self, config: Config) -> Result<Arc<Gateway>> {
        let gateway = Gateway::open(config, &self.paths)?;
        Ok(self.gateway.get_or_init(|| gateway).clone())
    }

    pub async fn close(&self) {
        if let Some(gateway) = self.gateway.get() {
            gateway.close().await;
        }
    }
}
