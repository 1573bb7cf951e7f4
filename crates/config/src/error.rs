use std::{fmt, io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error(
        "there is no config at {}\n  help: run `toolsift import` to bring in your clients' \
         servers, add one with `toolsift add`, or pass a client's own file with --config",
        .0.display()
    )]
    Missing(PathBuf),
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is over the limit of {} MiB", .0.display(), crate::source::MAX_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("cannot find your home folder\n  help: set TOOLSIFT_HOME")]
    NoHome,
    #[error(
        "the config has no profile `{name}`\n  help: {}",
        if known.is_empty() { format!("add a [profiles.{name}] table") } else { format!("it has {}", known.join(", ")) }
    )]
    NoProfile { name: String, known: Vec<String> },
    #[error(transparent)]
    Mistake(#[from] Mistake),
}

/// Something wrong at one place in a file. It never quotes a value, which may be a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Mistake {
    pub path: PathBuf,
    pub line: usize,
    pub cause: String,
    pub help: String,
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { path, line, cause, help } = self;
        write!(f, "{}:{line}: {cause}\n  help: {help}", path.display())
    }
}

/// The known name that `typed` is most likely a misspelling of.
pub(crate) fn nearest<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    known
        .iter()
        .map(|name| (strsim::jaro_winkler(&plain(typed), &plain(name)), *name))
        .filter(|(similarity, _)| *similarity > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
