//! A program to measure, as a data file describes it. benches/peers/peers.toml has the format.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf, absolute},
    process::Command,
};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Options,
    http::TOKEN,
    sections::Section,
    stage::{Query, SERVER, Stage, TOOL},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contender {
    pub name: String,
    pub sections: Vec<Section>,
    command: Vec<String>,
    /// What to add to the command for it to serve HTTP.
    http: Option<Vec<String>>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    call: Option<toml::Value>,
    search: Option<toml::Value>,
    /// Its search's reply is JSON whose `nanoseconds` count in place of the round trip.
    #[serde(default)]
    pub times_itself: bool,
    #[serde(default)]
    needs_model: bool,
    #[serde(skip)]
    pub stage: PathBuf,
    #[serde(skip)]
    pub places: Vec<(&'static str, Value)>,
}

impl Contender {
    pub fn all(options: &Options, stage: &Stage) -> Vec<Self> {
        let ours = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/driver/ours.toml"));
        let files = [Some(ours), options.peers.as_deref()].into_iter().flatten();
        let is_wanted = |contender: &Self| {
            !(contender.needs_model && options.no_model
                || options.without.iter().any(|name| contender.name.starts_with(name)))
        };
        files
            .flat_map(|file| Self::read(&absolute(file).unwrap(), stage))
            .filter(is_wanted)
            .collect()
    }

    fn read(file: &Path, stage: &Stage) -> Vec<Self> {
        #[derive(Deserialize)]
        struct File {
            contender: Vec<Contender>,
        }
        let places = vec![
            ("{here}", json!(file.parent())),
            ("{binaries}", json!(stage.binaries)),
            ("{token}", json!(TOKEN)),
            ("{stage}", json!(stage.folder)),
        ];
        let file: File = toml::from_str(&fs::read_to_string(file).unwrap()).unwrap();
        let place =
            |contender| Self { stage: stage.folder.clone(), places: places.clone(), ..contender };
        file.contender.into_iter().map(place).collect()
    }

    pub fn serves_http(&self) -> bool {
        self.http.is_some()
    }

    /// With a port, the command that serves HTTP there.
    pub fn command(&self, port: Option<u16>) -> Command {
        let mut blanks = self.places.clone();
        blanks.extend(port.map(|port| ("{port}", json!(port.to_string()))));
        let http = port.and(self.http.as_ref()).into_iter().flatten();
        let mut words = self.command.iter().chain(http).map(|word| fill_text(word, &blanks));
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(&self.stage);
        command.envs(self.env.iter().map(|(name, value)| (name, fill_text(value, &blanks))));
        command
    }

    /// The parameters of the `tools/call` that fetches `size` bytes of records.
    pub fn call(&self, size: usize) -> Value {
        let arguments = json!({ "size": size });
        fill(
            json!(self.call),
            &[("{server}", json!(SERVER)), ("{tool}", json!(TOOL)), ("{arguments}", arguments)],
        )
    }

    /// The parameters of the `tools/call` that looks for a tool.
    pub fn search(&self, query: &Query) -> Value {
        let (server, tool) = query.answer();
        fill(
            json!(self.search),
            &[
                ("{server}", json!(server)),
                ("{tool}", json!(tool)),
                ("{query}", json!(query.query)),
            ],
        )
    }
}

fn fill(template: Value, blanks: &[(&str, Value)]) -> Value {
    match template {
        Value::Object(members) => {
            members.into_iter().map(|(key, value)| (key, fill(value, blanks))).collect()
        }
        Value::String(text) => match blanks.iter().find(|(blank, _)| *blank == text) {
            Some((_, value)) => value.clone(),
            None => fill_text(&text, blanks).into(),
        },
        other => other,
    }
}

fn fill_text(text: &str, blanks: &[(&str, Value)]) -> String {
    let words = blanks.iter().filter_map(|(blank, value)| Some((blank, value.as_str()?)));
    words.fold(text.to_owned(), |text, (blank, word)| text.replace(blank, word))
}
