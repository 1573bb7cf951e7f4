//! Config files in, validated settings out.
//!
//! Our TOML and a client's JSON are both parsed into one tree that remembers where each
//! value stands, so every mistake can name its line. [`Config::load`] resolves the tree
//! once, variables included; nothing later reads a file or the environment for settings.

mod change;
mod client;
mod edit;
mod env_file;
mod error;
mod http;
mod identity;
pub mod import;
mod launch;
mod names;
mod native;
mod oidc;
mod paths;
mod policy;
mod results;
mod scripts;
mod secret;
mod server;
mod settings;
mod source;
mod store;
mod tree;
mod variables;

use std::{collections::BTreeMap, path::Path};

pub use client::{CLIENTS, Client};
pub use edit::{EditError, Editor};
pub use error::{ConfigError, Mistake};
pub use http::{HTTP_TOKEN_VARIABLE, HttpSettings};
pub use identity::{Identities, Identity, Limits, Named, TokenHash};
pub use launch::{LINEAGE_VARIABLE, Launch, LoginPlace, OAuth, Program, Remote, Transport};
pub use names::{is_safe, safe_name};
pub use oidc::{Oidc, TokenRules};
pub use paths::{Paths, create_private_folder};
pub use policy::{Patterns, Policy, Profile};
pub use results::{Mask, ResultSettings};
pub use scripts::{MAX_SCRIPT_BYTES, SavedScript, ScriptSettings};
pub use secret::{Redactor, Secret};
pub use server::{ServerConfig, Timeouts, ToolFilter, Trust, Unavailable};
pub use settings::{
    CatalogSettings, Embeddings, LogSettings, ModelChoice, SearchSettings, ToolSettings,
};
pub use store::{STORE_KEY_VARIABLE, StoreSettings};
pub use variables::Environment;

use source::Source;

#[derive(Debug, Default)]
pub struct Config {
    /// In the order of the file.
    pub servers: Vec<ServerConfig>,
    pub search: SearchSettings,
    pub catalog: CatalogSettings,
    /// Each word or phrase, with the others that mean the same.
    pub synonyms: Vec<(String, Vec<String>)>,
    /// By full name.
    pub tools: BTreeMap<String, ToolSettings>,
    /// The tools that are listed directly.
    pub pins: Vec<String>,
    pub results: ResultSettings,
    pub masks: Vec<Mask>,
    pub scripts: ScriptSettings,
    pub log: LogSettings,
    pub store: Option<StoreSettings>,
    pub http: HttpSettings,
    pub identities: Identities,
    pub policy: Policy,
    pub profiles: Vec<Profile>,
    /// What it was read from.
    pub files: Vec<std::path::PathBuf>,
    /// This process runs under a gateway with the same config.
    pub is_nested: bool,
}

/// The text of a file as people save it, within the size limit of a config.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    match Source::open(path) {
        Err(ConfigError::Missing(path)) => {
            Err(ConfigError::Unreadable { path, cause: std::io::ErrorKind::NotFound.into() })
        }
        other => other.map(|source| source.text),
    }
}

/// Likewise for all of stdin.
pub fn read_stdin() -> Result<String, ConfigError> {
    Source::read("stdin".into(), Ok(std::io::stdin())).map(|source| source.text)
}

impl Config {
    /// Reads our TOML or a client's own file.
    pub fn load(path: &Path, environment: &Environment) -> Result<Self, ConfigError> {
        Self::read(&Source::open(path)?, environment)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(path: &Path, text: &str, environment: &Environment) -> Result<Self, ConfigError> {
        Self::read(&Source { path: path.to_owned(), text: text.to_owned() }, environment)
    }

    fn read(source: &Source, environment: &Environment) -> Result<Self, ConfigError> {
        let environment = &Environment { consulted: Default::default(), ..environment.clone() };
        environment.consult(&source.path);
        let (mut config, drafts) = match Client::of(source, environment) {
            Some(client) => client::ClientFile::parse(client, source, environment)?.config()?,
            None => native::read(source, environment)?,
        };
        let above = environment.get(LINEAGE_VARIABLE).unwrap_or_default();
        let mark = &blake3::hash(source.text.as_bytes()).to_hex()[..16];
        config.is_nested = above.contains(mark);
        config.servers = server::resolve(drafts, source, environment, &format!("{above}/{mark}"));
        config.settle_http_token(environment);
        config.withhold_store_variables();
        // Never from beside another file, where a project may keep scripts of another kind.
        if let Some(paths) = Paths::discover(environment).ok().filter(|_| config.scripts.is_enabled)
        {
            config.scripts.load_saved(&paths.config_file.with_file_name("scripts"), environment);
        }
        config.files =
            environment.consulted.lock().iter().flat_map(|files| files.iter().cloned()).collect();
        Ok(config)
    }
}
