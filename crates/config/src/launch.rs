use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use url::Url;

use crate::{Environment, Paths, Secret};

/// Names the configs of the gateways that a process runs under, so that a gateway can tell
/// when it has been started by itself, however indirectly.
pub const LINEAGE_VARIABLE: &str = "TOOLSIFT_LINEAGE";

/// These run what the project in the working directory defines, as `python -m` does.
const PROJECT_RUNNERS: &[&str] =
    &["bun", "cargo", "dotnet", "go", "just", "make", "npm", "pnpm", "poetry", "uv", "yarn"];

/// How to reach a server, with every variable filled in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Launch {
    Stdio(Program),
    Http(Remote),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Program {
    pub command: String,
    pub args: Vec<Secret>,
    /// Set on top of the gateway's own environment.
    pub env: BTreeMap<String, Secret>,
    /// Taken out of it.
    pub withheld: BTreeSet<String>,
    pub cwd: PathBuf,
    /// The value of [`LINEAGE_VARIABLE`] for the program.
    pub lineage: String,
    /// Whether the config chose `cwd`, or it is merely where the gateway runs.
    pub(crate) cwd_is_set: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Remote {
    pub url: Secret,
    pub headers: BTreeMap<String, Secret>,
    pub transport: Transport,
    pub oauth: OAuth,
    /// Absent where the entry brings its own authorization.
    pub login: Option<LoginPlace>,
}

/// Where a server's login is kept. Two entries with one URL have a login each.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoginPlace {
    pub folder: PathBuf,
    pub entry: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Transport {
    /// Streamable HTTP, and HTTP+SSE if the server does not speak that.
    #[default]
    Auto,
    Http,
    Sse,
}

/// How to sign in, where the server asks for it. Without a client id, toolsift registers itself.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// A document that the user hosts, whose address serves as the id where a service allows.
    pub client_metadata_url: Option<String>,
    pub scopes: Vec<String>,
    /// For a client whose redirect address was registered with a fixed port.
    pub callback_port: Option<u16>,
}

impl LoginPlace {
    pub(crate) fn of(
        entry: &str,
        url: &Url,
        headers: &BTreeMap<String, Secret>,
        environment: &Environment,
    ) -> Option<Self> {
        let has_header = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        if has_header || !url.username().is_empty() || url.password().is_some() {
            return None;
        }
        let folder = Paths::discover(environment).ok()?.state_dir.join("logins");
        Some(Self { folder, entry: entry.to_owned() })
    }
}

impl Launch {
    /// A digest of what defines the server, under which its listing is cached. Its name and
    /// timeouts play no part; its credentials do, since they can decide which tools it has.
    /// A login counts among them, and goes by the name.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let mut add = |label: &str, text: &str| {
            hasher.update(format!("{label}:{}:{text}", text.len()).as_bytes());
        };
        let settings = match self {
            Self::Stdio(program) => {
                add("command", &program.command);
                program.args.iter().for_each(|arg| add("arg", arg.expose()));
                if program.depends_on_cwd() {
                    add("cwd", &program.cwd.to_string_lossy());
                }
                &program.env
            }
            Self::Http(remote) => {
                add("url", remote.url.expose());
                remote.login.iter().for_each(|place| add("login", &place.entry));
                &remote.headers
            }
        };
        settings.iter().for_each(|(name, value)| add(name, value.expose()));
        hasher.finalize().to_hex()[..32].to_owned()
    }
}

impl Program {
    /// `node server.js` is another server in each project, while `npx some-package` is the
    /// same everywhere and should be listed only once.
    fn depends_on_cwd(&self) -> bool {
        let is_local = |word: &str| {
            !word.is_empty() && Path::new(word).is_relative() && self.cwd.join(word).exists()
        };
        let is_local_value =
            |arg: &str| is_local(arg.split_once('=').map_or(arg, |(_, value)| value));
        let name = Path::new(&self.command).file_stem().unwrap_or_default();
        self.cwd_is_set
            || PROJECT_RUNNERS.iter().any(|runner| name == *runner)
            || self.args.first().is_some_and(|arg| arg.expose() == "-m")
            || (self.command.contains(std::path::is_separator) && is_local(&self.command))
            || self.args.iter().any(|arg| is_local_value(arg.expose()))
    }
}
