use std::{
    fs, io,
    path::{Path, PathBuf},
};

use etcetera::BaseStrategy;

use crate::{ConfigError, Environment};

/// Where toolsift keeps its files.
#[derive(Debug, Clone)]
pub struct Paths {
    pub config_file: PathBuf,
    /// Everything here can be deleted; it is rebuilt.
    pub cache_dir: PathBuf,
    /// What cannot be rebuilt, such as the call log.
    pub state_dir: PathBuf,
}

impl Paths {
    pub fn discover(environment: &Environment) -> Result<Self, ConfigError> {
        let [config_dir, cache_dir, state_dir] = match environment.get("TOOLSIFT_HOME") {
            Some(home) if !home.is_empty() => {
                let home = environment.path(home, &environment.cwd);
                [home.clone(), home.join("cache"), home.join("state")]
            }
            _ => {
                let platform = etcetera::choose_base_strategy().map_err(|_| ConfigError::NoHome)?;
                let state = platform.state_dir().unwrap_or_else(|| platform.data_dir());
                [platform.config_dir(), platform.cache_dir(), state].map(|dir| dir.join("toolsift"))
            }
        };
        Ok(Self { config_file: config_dir.join("config.toml"), cache_dir, state_dir })
    }
}

/// Makes the folder, and any that are missing above it, for the user alone.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut folder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
    folder.recursive(true).create(path)
}
