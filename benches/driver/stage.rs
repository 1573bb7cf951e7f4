//! The servers that every contender is put in front of, and the queries to ask about them.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf, absolute},
    process::Command,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{Options, http::TOKEN};

/// The one server that is called, beside the catalogue's, and its one tool.
pub const SERVER: &str = "bench";
pub const TOOL: &str = "records";

/// The name of each toolsift config, and its settings.
const CONFIGS: [(&str, &str); 3] = [
    ("default", ""),
    ("keywords", "search.embeddings = 'off'"),
    ("whole", "results.max_tokens = 0"),
];
const QUERIES: &str = include_str!("../queries/held-out.jsonl");

pub struct Stage {
    /// It is toolsift's home, and outlasts the run so that vectors are computed once.
    pub folder: PathBuf,
    pub binaries: PathBuf,
    pub queries: Vec<Query>,
}

#[derive(Deserialize, Serialize)]
pub struct Query {
    pub query: String,
    relevant: Vec<String>,
}

impl Query {
    /// The server and the name of the tool that is sought.
    pub fn answer(&self) -> (&str, &str) {
        self.relevant[0].split_once("__").unwrap()
    }
}

impl Stage {
    /// Each server of the catalogue is there `copies` times, under different names.
    pub fn new(options: &Options, copies: usize) -> Self {
        let built = Path::new(env!("CARGO_BIN_EXE_toolsift")).parent().unwrap();
        let kind = if options.corpus.is_some() { "corpus" } else { "made-up" };
        let mut queries: Vec<Query> =
            QUERIES.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        queries.retain(|query| !query.relevant.is_empty());
        let stage = Self {
            folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("driver/{kind}-{copies}")),
            binaries: absolute(options.binaries.as_deref().unwrap_or(built)).unwrap(),
            queries,
        };
        let files = match &options.corpus {
            Some(corpus) => {
                let files = absolute(corpus).unwrap().join("servers").read_dir().unwrap();
                files.map(|file| file.unwrap().path()).collect()
            }
            None => stage.make_up_catalogue(),
        };
        let mut servers = BTreeMap::from([(SERVER.to_owned(), stage.write_called_server())]);
        for file in files {
            let name = file.file_stem().unwrap().to_str().unwrap();
            servers.insert(name.to_owned(), file.clone());
            servers.extend((2..=copies).map(|copy| (format!("{name}-{copy}"), file.clone())));
        }
        stage.write_configs(servers);
        stage
    }

    pub fn write(&self, name: &str, content: impl ToString) -> PathBuf {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content.to_string()).unwrap();
        path
    }

    /// A tool for each of the first queries, described by that query.
    fn make_up_catalogue(&self) -> Vec<PathBuf> {
        let mut servers: BTreeMap<&str, BTreeMap<&str, Value>> = BTreeMap::new();
        for query in &self.queries[..10] {
            let (server, name) = query.answer();
            let tool = json!({ "name": name, "description": query.query, "inputSchema": { "type": "object" } });
            servers.entry(server).or_default().insert(name, tool);
        }
        let write = |(server, tools): (&str, BTreeMap<&str, Value>)| {
            self.write(
                &format!("{server}.json"),
                json!({ "tools": Vec::from_iter(tools.values()) }),
            )
        };
        servers.into_iter().map(write).collect()
    }

    fn write_called_server(&self) -> PathBuf {
        let size = json!({ "type": "integer", "minimum": 2, "description": "In bytes" });
        let schema =
            json!({ "type": "object", "properties": { "size": size }, "required": ["size"] });
        let tool = json!({ "name": TOOL, "description": "Returns sample records.", "inputSchema": schema });
        self.write(&format!("{SERVER}.json"), json!({ "tools": [tool] }))
    }

    fn write_configs(&self, catalogues: BTreeMap<String, PathBuf>) {
        let command = self.binaries.join("toolsift-fixture");
        assert!(command.exists(), "the fixture is not built: run cargo build with --workspace");
        let (mut servers, mut tables) = (Map::new(), String::new());
        for (name, file) in catalogues {
            // One page, as the real servers send.
            let args = json!(["--catalog", file, "--page-size", "1000"]);
            tables += &format!("[servers.{name}]\ncommand = {}\nargs = {args}\n", json!(command));
            servers.insert(name, json!({ "command": command, "args": args }));
        }
        self.write("servers.json", json!({ "mcpServers": servers }));
        for (name, settings) in CONFIGS {
            self.write(&format!("{name}.toml"), format!("{settings}\n{tables}"));
        }
    }

    /// Like the others, but with the called server at `url`.
    pub fn write_remote_configs(&self, url: &str) {
        let read = |name| fs::read_to_string(self.folder.join(name)).unwrap();
        let headers = json!({ "Authorization": format!("Bearer {TOKEN}") });
        let server = json!({ "url": url, "headers": headers });
        let mut theirs: Value = serde_json::from_str(&read("servers.json")).unwrap();
        theirs["mcpServers"][SERVER] = server.clone();
        self.write("remote.json", theirs);
        let mut ours: toml::Table = read("whole.toml").parse().unwrap();
        ours["servers"][SERVER] = toml::Value::try_from(server).unwrap();
        self.write("remote.toml", ours);
    }

    pub fn toolsift(&self, config: &str) -> Command {
        let mut command = Command::new(self.binaries.join("toolsift"));
        command.current_dir(&self.folder).env("TOOLSIFT_HOME", &self.folder);
        command.args(["--config", &format!("{config}.toml")]);
        command
    }

    pub fn index(&self, options: &Options) {
        eprintln!("Indexing {}", self.folder.display());
        let config = if options.no_model { "keywords" } else { "default" };
        output(self.toolsift(config).arg("index"));
        let has_model = self.folder.join("cache/models").exists();
        assert!(options.no_model || has_model, "the model cannot be had: pass --no-model");
    }

    /// Saves downloading the model again, and embedding the same texts.
    pub fn borrow_cache(&self, lender: &Self) {
        if !self.folder.join("cache/models").exists() {
            output(Command::new("cp").arg("-a").arg(lender.folder.join("cache")).arg(&self.folder));
        }
    }
}

/// The stdout of a command that must succeed.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?} failed:\n{stdout}{stderr}");
    stdout.into_owned()
}
