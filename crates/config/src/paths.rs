use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::{ConfigError, Environment};

/// Where toolsift keeps its files.
#[derive(Debug, Clone)]
pub struct Paths {
    pub config_file: PathBuf,
    /// Everything here can be deleted; it is rebuilt.
    pub cache_dir: PathBuf,
}

impl Paths {
    pub fn discover(environment: &Environment) -> Result<Self, ConfigError> {
        let (config_dir, cache_dir) = match environment.get("TOOLSIFT_HOME") {
            Some(home) if !home.is_empty() => {
                let home = environment.path(home, &environment.cwd);
                (home.clone(), home.join("cache"))
            }
            _ => {
                let platform = etcetera::choose_base_strategy().map_err(|_| ConfigError::NoHome)?;
                (platform.config_dir().join("toolsift"), platform.cache_dir().join("toolsift"))
            }
        };
        Ok(Self { config_file: config_dir.join("config.toml"), cache_dir })
    }
}
