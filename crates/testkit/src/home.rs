use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Client, Era};

/// A scratch folder that is `TOOLSIFT_HOME` and the working directory.
pub struct Home {
    folder: TempDir,
    toolsift: PathBuf,
    variables: Vec<(String, String)>,
}

pub struct Output {
    pub code: Option<i32>,
    /// With the scratch folder written as `[home]`.
    pub stdout: String,
    pub stderr: String,
}

/// A fixture that serves HTTP until it is dropped.
pub struct Remote(Child);

impl Drop for Remote {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Home {
    /// `toolsift` is the binary. The fixture is built beside it.
    pub fn new(toolsift: &str) -> Self {
        let folder = tempfile::Builder::new().prefix("toolsift é ").tempdir().unwrap();
        let home = Self { folder, toolsift: toolsift.into(), variables: Vec::new() };
        assert!(home.fixture().exists(), "the fixture is not built: run cargo with --workspace");
        home.write("config.toml", "");
        home
    }

    pub fn fixture(&self) -> PathBuf {
        self.toolsift.with_file_name(format!("toolsift-fixture{}", std::env::consts::EXE_SUFFIX))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Sets a variable for every command that follows.
    pub fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    /// Adds lines to the config. After a server, they are that server's.
    pub fn configure(&self, lines: &str) -> &Self {
        self.write("config.toml", format!("{}{lines}\n", self.read("config.toml")));
        self
    }

    /// Adds a stdio fixture with these options.
    pub fn server(&self, key: &str, options: &[&str]) -> &Self {
        let (command, args) = (json!(self.fixture()), json!(self.fixture_arguments(key, options)));
        self.configure(&format!("[servers.{key:?}]\ncommand = {command}\nargs = {args}"))
    }

    /// Adds a stdio fixture that serves `tools`, from the file `KEY.json`.
    pub fn catalog(&self, key: &str, tools: Value) -> &Self {
        let file = self
            .write(&format!("{key}.json"), json!({ "server": key, "tools": tools }).to_string());
        self.server(key, &["--catalog", file.to_str().unwrap()])
    }

    /// Adds a stdio fixture for each catalogue file in `folder`, and returns their keys.
    pub fn catalogs(&self, folder: &Path) -> Vec<String> {
        let mut files: Vec<PathBuf> =
            folder.read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        files.sort();
        let add = |file: &PathBuf| {
            let key = file.file_stem().unwrap().to_str().unwrap();
            self.server(key, &["--catalog", file.to_str().unwrap()]);
            key.to_owned()
        };
        files.iter().map(add).collect()
    }

    /// Starts an HTTP fixture with these options, and adds it.
    pub fn remote(&self, key: &str, options: &[&str]) -> Remote {
        let mut command = Command::new(self.fixture());
        command
            .args(self.fixture_arguments(key, options))
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut remote = Remote(command.spawn().unwrap());
        let url = BufReader::new(remote.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        self.configure(&format!("[servers.{key:?}]\nurl = {url:?}"));
        remote
    }

    fn fixture_arguments(&self, key: &str, options: &[&str]) -> Vec<String> {
        let events = self.path(&format!("{key}.events"));
        ["--events", events.to_str().unwrap()]
            .iter()
            .chain(options)
            .map(|word| word.to_string())
            .collect()
    }

    /// The rest of each of a fixture's events that starts with `opening`.
    pub fn events(&self, key: &str, opening: &str) -> Vec<String> {
        let events = self.read(&format!("{key}.events"));
        events
            .lines()
            .filter_map(|line| Some(line.strip_prefix(opening)?.trim().to_owned()))
            .collect()
    }

    /// The process id of each start of a fixture.
    pub fn starts(&self, key: &str) -> Vec<u32> {
        self.events(key, "start ").iter().map(|pid| pid.parse().unwrap()).collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.toolsift);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env("TOOLSIFT_HOME", self.folder.path());
        command
            .env_remove("TOOLSIFT_LOG")
            // Neither the user's profile nor their keychain is ours to touch.
            .env_remove("SHELL")
            .env("DBUS_SESSION_BUS_ADDRESS", "unix:path=no-bus")
            .env("HF_HUB_OFFLINE", "1")
            .envs(self.variables.iter().cloned());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        let output = self.command(arguments).output().unwrap();
        let text = |bytes| self.scrub(&String::from_utf8_lossy(bytes));
        Output {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.code, Some(0), "{}{}", output.stdout, output.stderr);
        output.stdout
    }

    /// The stderr of a command that must fail.
    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.code, Some(1), "{}{}", output.stdout, output.stderr);
        output.stderr
    }

    pub fn scrub(&self, text: &str) -> String {
        let real = self.folder.path().canonicalize().unwrap();
        let paths = [real.as_path(), self.folder.path()].map(|path| path.to_str().unwrap());
        paths.iter().fold(text.to_owned(), |text, path| text.replace(path, "[home]"))
    }

    pub fn serve(&self) -> Client {
        self.serve_in(Era::Legacy)
    }

    pub fn serve_in(&self, era: Era) -> Client {
        Client::start(self.command(&["serve"]), era)
    }
}
