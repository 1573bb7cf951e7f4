//! Adding or removing one server.

use std::path::Path;

use super::{
    ImportError,
    ours::{Ours, free_name},
    secrets,
};
use crate::{ConfigError, Environment, Transport, Unavailable, error::nearest, server::Draft};

/// Its texts may hold `${NAME}`.
pub struct NewServer {
    pub key: String,
    pub description: Option<String>,
    pub target: Target,
}

pub enum Target {
    Program { command: String, args: Vec<String>, env: Vec<(String, String)> },
    Remote { url: String, headers: Vec<(String, String)>, transport: Transport },
}

pub struct Added {
    /// How many values went to the private file, and its name.
    pub secrets: usize,
    pub secrets_file: String,
    /// The profiles that do not have it.
    pub hidden_from: Vec<String>,
}

pub fn add(
    server: NewServer,
    profile: Option<&str>,
    config: &Path,
    environment: &Environment,
) -> Result<Added, ImportError> {
    let mut ours = Ours::open(config, environment)?;
    let key = server.key.clone();
    if ours.is_taken(&key) {
        return Err(ImportError::Exists(key));
    }
    let known = ours.document.keys(&["profiles"]);
    if let Some(name) = profile.filter(|name| !known.iter().any(|known| known == name)) {
        return Err(ConfigError::NoProfile { name: name.to_owned(), known }.into());
    }
    let draft = draft(server, environment).map_err(ImportError::Unusable)?;
    let label =
        free_name(&key, |label| ours.secrets.has_room_for(&secrets::extract(&draft, label).1));
    let secrets = ours.add_as(&draft, &key, &label);
    let mut hidden_from = Vec::new();
    for name in known {
        match ours.document.get(&["profiles", &name, "servers"]) {
            None => {}
            Some(_) if profile == Some(&name) => {
                ours.document.push(&["profiles", &name, "servers"], &key)
            }
            Some(_) => hidden_from.push(name),
        }
    }
    ours.finish(environment)?;
    ours.secrets.commit()?;
    ours.file.commit_with_backup()?;
    Ok(Added { secrets, secrets_file: ours.secrets.file.path.display().to_string(), hidden_from })
}

fn draft(server: NewServer, environment: &Environment) -> Result<Draft, Unavailable> {
    let draft = Draft { key: server.key, description: server.description, ..Draft::default() };
    match server.target {
        Target::Program { command, .. }
            if Path::new(&command).file_stem() == Some("toolsift".as_ref()) =>
        {
            Err(Unavailable::Itself)
        }
        Target::Program { mut command, args, env } => {
            // The gateway will run in other folders than this one.
            if command.contains(std::path::is_separator) && !command.starts_with(['$', '~']) {
                let path: std::path::PathBuf =
                    environment.cwd.join(&command).components().collect();
                command = path.display().to_string();
            }
            let env = env.into_iter().map(|(name, value)| (name, Some(value))).collect();
            Ok(Draft { command, args, env, ..draft })
        }
        Target::Remote { url, headers, transport } => {
            let is_web = |url: url::Url| matches!(url.scheme(), "http" | "https");
            if !url.contains("${") && !url::Url::parse(&url).is_ok_and(is_web) {
                return Err(Unavailable::BadUrl);
            }
            Ok(Draft { url: Some(url), headers, transport, ..draft })
        }
    }
}

pub fn remove(key: &str, config: &Path, environment: &Environment) -> Result<(), ImportError> {
    let mut ours = Ours::open(config, environment)?;
    let keys: Vec<&str> = ours.servers.iter().map(|server| server.key.as_str()).collect();
    if !keys.contains(&key) {
        let help = nearest(key, &keys).map(|near| format!("did you mean `{near}`?"));
        let help = help.unwrap_or("`toolsift status` lists the servers".to_owned());
        return Err(ImportError::NoServer { name: key.to_owned(), help });
    }
    let old = ours.document.text();
    ours.remove(key);
    ours.secrets.prune(&old, &ours.document.text());
    ours.finish(environment)?;
    ours.file.commit_with_backup()?;
    ours.secrets.commit()
}
