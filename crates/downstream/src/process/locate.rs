//! Finding a server's program as a shell would, with Windows' endings.

use std::{
    ffi::{OsStr, OsString},
    path::{PathBuf, is_separator},
};

use toolsift_config::{Program, Redactor};

use super::login_shell;
use crate::StartError;

pub(super) struct Located {
    pub file: PathBuf,
    /// The login shell's PATH, if it took that. The program's own helpers will be there too.
    pub path: Option<&'static str>,
}

pub(super) async fn locate(program: &Program, redactor: &Redactor) -> Result<Located, StartError> {
    let Program { command, cwd, env, .. } = program;
    if !cwd.is_dir() {
        return Err(StartError::NoFolder(redactor.redact(&cwd.to_string_lossy())));
    }
    let is_path =
        |name: &str| name == "PATH" || (cfg!(windows) && name.eq_ignore_ascii_case("PATH"));
    let own = env.iter().find(|(name, _)| is_path(name)).map(|(_, path)| path.expose());
    let path = own.map(OsString::from).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let find = |command: &str, path: &OsStr| which::which_in(command, Some(path), cwd).ok();
    let is_bare = !command.contains(is_separator);
    // A file that is there but cannot be run gets a better message from the system.
    let as_file = || Some(cwd.join(command)).filter(|file| !is_bare && file.is_file());
    if let Some(file) = find(command, &path).or_else(as_file) {
        return Ok(Located { file, path: None });
    }

    let mut searched = format!("PATH is {}", path.to_string_lossy());
    if is_bare && own.is_none() {
        match login_shell::path(program).await {
            Some(path) => match find(command, path.as_ref()) {
                Some(file) => return Ok(Located { file, path: Some(path) }),
                None => searched += &format!(", and the login shell's is {path}"),
            },
            None if cfg!(unix) => searched += ", and no login shell gave another",
            None => {}
        }
    }
    Err(match command.split_once(' ') {
        Some((first, rest)) if find(first, &path).is_some() || rest.starts_with('-') => {
            StartError::CommandLine(redactor.redact(first))
        }
        _ => StartError::NotFound {
            command: redactor.redact(command),
            searched: redactor.redact(&searched),
        },
    })
}
