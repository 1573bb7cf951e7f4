//! From a server as written to a server ready to start.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    ConfigError, Environment, Launch, LoginPlace, Mistake, OAuth, Program, Redactor, Remote,
    Secret, Transport, env_file, source::Source, variables::Expander,
};

/// Variables that reach every server, even when the config names them for only one.
const BASICS: &[&str] = &[
    "APPDATA",
    "HOME",
    "HOMEDRIVE",
    "HOMEPATH",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "LANG",
    "LC_ALL",
    "LOCALAPPDATA",
    "LOGNAME",
    "NO_PROXY",
    "PATH",
    "PATHEXT",
    "PROGRAMFILES",
    "PWD",
    "SHELL",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TERM",
    "TMP",
    "TMPDIR",
    "TZ",
    "USER",
    "USERNAME",
    "USERPROFILE",
];

#[derive(Debug, Clone)]
pub struct ServerConfig {
    /// The server's key in the file.
    pub key: String,
    pub description: Option<String>,
    pub skips_phrasebook: bool,
    pub launch: Result<Launch, Unavailable>,
    pub timeouts: Timeouts,
    /// How many calls it takes at once.
    pub concurrency: Option<usize>,
    pub is_compact: bool,
    /// All identities use one connection to it.
    pub is_shared: bool,
    pub tools: ToolFilter,
    pub trust: Trust,
    /// What it starts outside its process group may outlive it.
    pub keeps_daemons: bool,
    pub redactor: Redactor,
}

/// What becomes of a definition that has changed since the user approved it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Trust {
    /// It is used and reported, but a new claim to be read-only does not count.
    #[default]
    Watched,
    /// It is withheld.
    Pinned,
}

/// Why a server is left out while the others run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unavailable {
    #[error("it is disabled in the config")]
    Disabled,
    #[error("it is not in this profile")]
    OtherProfile,
    #[error("it is toolsift itself")]
    Itself,
    #[error(
        "{} {} not set. Set it in an env_file, or where toolsift starts",
        .0.join(", "),
        if .0.len() == 1 { "is" } else { "are" }
    )]
    Unset(Vec<String>),
    #[error("its env_file {} does not exist. Create it, or correct the path", .0.display())]
    NoEnvFile(PathBuf),
    #[error("its env_file cannot be used: {0}")]
    BadEnvFile(String),
    #[error("its url does not start with http:// or https://, or is malformed. Correct it")]
    BadUrl,
    #[error("{}:{}: {}; {}", .0.path.display(), .0.line, .0.cause, .0.help)]
    Mistake(Mistake),
}

impl Unavailable {
    /// Whether the user meant it, so that nobody needs telling.
    pub fn is_intended(&self) -> bool {
        matches!(self, Self::Disabled | Self::OtherProfile | Self::Itself)
    }

    /// The path of an env file may hold variables.
    fn redacted(self, redactor: &Redactor) -> Self {
        let redact = |path: &Path| redactor.redact(&path.to_string_lossy()).into();
        match self {
            Self::NoEnvFile(path) => Self::NoEnvFile(redact(&path)),
            Self::BadEnvFile(cause) => Self::BadEnvFile(redactor.redact(&cause)),
            other => other,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Timeouts {
    /// For the handshake, and again for the listing.
    pub startup: Duration,
    /// For a call that reports no progress.
    pub call: Duration,
    /// Without a call, before it is stopped.
    pub idle: Option<Duration>,
}

impl Default for Timeouts {
    fn default() -> Self {
        // A first `npx` or `docker run` downloads the server.
        Self { startup: Duration::from_secs(120), call: Duration::from_secs(300), idle: None }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolFilter {
    pub include: Option<Vec<String>>,
    pub exclude: Vec<String>,
}

impl ToolFilter {
    pub fn allows(&self, tool: &str) -> bool {
        let names = |list: &[String]| list.iter().any(|name| name == tool);
        self.include.as_deref().is_none_or(names) && !names(&self.exclude)
    }
}

/// A server as written, before its variables are filled in.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Draft {
    pub key: String,
    pub description: Option<String>,
    pub skips_phrasebook: bool,
    pub left_out: Option<Unavailable>,
    /// The server is remote if it has one.
    pub url: Option<String>,
    pub headers: Vec<(String, String)>,
    pub transport: Transport,
    pub oauth: OAuth,
    pub command: String,
    pub args: Vec<String>,
    /// `None` takes a variable out of the server's environment.
    pub env: Vec<(String, Option<String>)>,
    pub env_files: Vec<String>,
    pub cwd: Option<String>,
    /// From the env files of the whole config. They fill references and nothing else.
    pub shared_variables: Vec<(String, String)>,
    pub timeouts: Timeouts,
    pub concurrency: Option<usize>,
    pub is_compact: bool,
    pub is_shared: bool,
    pub tools: ToolFilter,
    pub trust: Trust,
    pub keeps_daemons: bool,
}

pub(crate) fn resolve(
    drafts: Vec<Draft>,
    source: &Source,
    environment: &Environment,
    lineage: &str,
) -> Vec<ServerConfig> {
    let base = base_folder(source, environment);
    let (mut servers, mut named): (Vec<_>, Vec<BTreeSet<String>>) = Default::default();
    for mut draft in drafts {
        let mut expander = Expander::new(environment, std::mem::take(&mut draft.shared_variables));
        let mut redactor = Redactor::default();
        // Resolved even when left out: its secrets must not reach the other servers.
        let launch = draft.launch(&mut expander, &mut redactor, environment, &base);
        expander.used.retain(|name, _| !is_basic(name));
        expander.used.iter().for_each(|(name, value)| redactor.hide_setting(name, value));
        let launch = launch.map_err(|reason| reason.redacted(&redactor));
        named.push(expander.used.into_keys().collect());
        servers.push(ServerConfig {
            key: draft.key,
            description: draft.description,
            skips_phrasebook: draft.skips_phrasebook,
            launch: draft.left_out.map_or(launch, Err),
            timeouts: draft.timeouts,
            concurrency: draft.concurrency,
            is_compact: draft.is_compact,
            is_shared: draft.is_shared,
            tools: draft.tools,
            trust: draft.trust,
            keeps_daemons: draft.keeps_daemons,
            redactor,
        });
    }
    let all_named: BTreeSet<String> = named.iter().flatten().cloned().collect();
    for (server, own) in servers.iter_mut().zip(&named) {
        if let Ok(Launch::Stdio(program)) = &mut server.launch {
            program.withheld.extend(all_named.difference(own).cloned());
            program.lineage = lineage.to_owned();
        }
    }
    servers
}

/// What relative paths start from: our file's folder, or for a client's file the working
/// directory, as they would in that client.
pub(crate) fn base_folder(source: &Source, environment: &Environment) -> PathBuf {
    match source.path.parent() {
        Some(folder) if !source.is_json() => environment.cwd.join(folder),
        _ => environment.cwd.clone(),
    }
}

pub(crate) fn is_basic(name: &str) -> bool {
    name.starts_with("XDG_") || BASICS.iter().any(|basic| basic.eq_ignore_ascii_case(name))
}

impl Draft {
    /// Replaces each text that may hold a credential, given the name of its setting.
    pub fn rewrite(&mut self, mut rewrite: impl FnMut(&str, &str) -> String) {
        let mut set = |name: &str, text: &mut String| *text = rewrite(name, text);
        set("command", &mut self.command);
        self.args.iter_mut().for_each(|arg| set("arg", arg));
        self.url.iter_mut().for_each(|url| set("url", url));
        self.oauth.client_id.iter_mut().for_each(|id| set("client_id", id));
        self.headers.iter_mut().for_each(|(name, value)| set(name, value));
        for (name, value) in &mut self.env {
            value.iter_mut().for_each(|value| set(name, value));
        }
        if let Some(secret) = &mut self.oauth.client_secret {
            *secret = rewrite("client_secret", secret.expose()).into();
        }
    }

    fn launch(
        &self,
        expander: &mut Expander,
        redactor: &mut Redactor,
        environment: &Environment,
        base: &Path,
    ) -> Result<Launch, Unavailable> {
        let files: Vec<_> = (self.env_files.iter())
            .map(|file| {
                read_env_file(environment.consult(&environment.path(&expander.expand(file), base)))
            })
            .collect();
        let from_files: Vec<_> = files.iter().flatten().flatten().cloned().collect();
        expander.from_files.extend(from_files.clone());
        from_files.iter().for_each(|(name, value)| redactor.hide_setting(name, value));

        let launch = match &self.url {
            Some(url) => self.remote(url, expander, redactor, environment),
            None => self.program(from_files, expander, redactor, environment, base),
        };
        if let Some(unusable) = files.into_iter().find_map(Result::err) {
            return Err(unusable);
        }
        if !expander.unset.is_empty() {
            return Err(Unavailable::Unset(expander.unset.iter().cloned().collect()));
        }
        launch
    }

    fn remote(
        &self,
        url: &str,
        expander: &mut Expander,
        redactor: &mut Redactor,
        environment: &Environment,
    ) -> Result<Launch, Unavailable> {
        let url = expander.expand(url);
        redactor.hide_url(&url);
        let headers = self.headers.iter().map(|(name, value)| (name, value.as_str()));
        let headers = settings(headers, expander, redactor);
        let mut oauth = self.oauth.clone();
        oauth.client_id = oauth.client_id.map(|id| expander.expand(&id));
        oauth.client_secret =
            oauth.client_secret.map(|secret| expander.expand(secret.expose()).into());
        oauth
            .client_secret
            .iter()
            .for_each(|secret| redactor.hide_setting("secret", secret.expose()));
        match url::Url::parse(&url) {
            Ok(parsed) if matches!(parsed.scheme(), "http" | "https") => Ok(Launch::Http(Remote {
                login: LoginPlace::of(&self.key, &parsed, &headers, environment),
                url: url.into(),
                headers,
                transport: self.transport,
                oauth,
            })),
            _ => Err(Unavailable::BadUrl),
        }
    }

    fn program(
        &self,
        from_files: Vec<(String, String)>,
        expander: &mut Expander,
        redactor: &mut Redactor,
        environment: &Environment,
        base: &Path,
    ) -> Result<Launch, Unavailable> {
        let command = environment.path(&expander.expand(&self.command), Path::new(""));
        // It may be a whole command line, which an error will quote.
        let words = command.to_string_lossy();
        redactor.hide_arguments(&words.split(' ').map(str::to_owned).collect::<Vec<_>>());
        let args: Vec<String> = self.args.iter().map(|arg| expander.expand(arg)).collect();
        redactor.hide_arguments(&args);
        let cwd = self.cwd.as_ref().map(|cwd| environment.path(&expander.expand(cwd), base));

        let mut env: BTreeMap<_, Secret> =
            from_files.into_iter().map(|(name, value)| (name, value.into())).collect();
        let set = self.env.iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        env.extend(settings(set, expander, redactor));
        let unset = self.env.iter().filter(|(_, value)| value.is_none());
        let withheld: BTreeSet<String> = unset.map(|(name, _)| name.clone()).collect();
        env.retain(|name, _| !withheld.contains(name));

        if command.file_stem().is_some_and(|name| name == "toolsift") {
            return Err(Unavailable::Itself);
        }
        Ok(Launch::Stdio(Program {
            command: command.to_string_lossy().into_owned(),
            args: args.into_iter().map(Secret::from).collect(),
            env,
            withheld,
            lineage: String::new(),
            cwd_is_set: cwd.is_some(),
            cwd: cwd.unwrap_or_else(|| environment.cwd.clone()),
        }))
    }
}

fn settings<'a>(
    written: impl Iterator<Item = (&'a String, &'a str)>,
    expander: &mut Expander,
    redactor: &mut Redactor,
) -> BTreeMap<String, Secret> {
    written
        .filter_map(|(name, template)| {
            let value = expander.expand(template);
            if !is_basic(name) {
                redactor.hide_setting(name, &value);
            }
            let is_absent = value.is_empty() && template.ends_with(":-}");
            (!is_absent).then(|| (name.clone(), value.into()))
        })
        .collect()
}

pub(crate) fn read_env_file(path: &Path) -> Result<Vec<(String, String)>, Unavailable> {
    match Source::open(path).and_then(|source| Ok(env_file::parse(&source)?)) {
        Ok(pairs) => Ok(pairs),
        Err(ConfigError::Missing(path)) => Err(Unavailable::NoEnvFile(path)),
        Err(ConfigError::Mistake(mistake)) => Err(Unavailable::Mistake(mistake)),
        Err(other) => Err(Unavailable::BadEnvFile(other.to_string())),
    }
}
