//! The servers that a command names.

use anyhow::{Result, anyhow};
use toolsift_config::{Config, Unavailable};
use toolsift_gateway::server_names;

/// Where the server stands that has `name` as its key, or before its tools' names.
pub fn position(config: &Config, name: &str) -> Result<usize> {
    let keys: Vec<&str> = config.servers.iter().map(|server| server.key.as_str()).collect();
    let names = server_names(&keys);
    let found = keys.iter().position(|key| *key == name);
    found.or_else(|| names.iter().position(|known| known == name)).ok_or_else(|| {
        let known = if names.is_empty() { "no servers".to_owned() } else { names.join(", ") };
        anyhow!("there is no server named {name}\n  help: the config has {known}")
    })
}

/// Turns the others off. They stay in the config, since names depend on each other.
pub fn keep(config: &mut Config, positions: &[usize]) {
    for (position, server) in config.servers.iter_mut().enumerate() {
        if !positions.contains(&position) {
            server.launch = Err(Unavailable::OtherProfile);
        }
    }
}
