//! The time of each command, from a shell's point of view.

use std::{fs, time::Instant};

use super::Run;
use crate::{stage::output, turns::Turns};

/// The config and the words of each. `demo`, `login` and `logout` need a network.
const COMMANDS: &[(&str, &[&str])] = &[
    ("default", &["--version"]),
    ("default", &["completions", "bash"]),
    ("default", &["status"]),
    ("keywords", &["search", "open a pull request"]),
    ("default", &["search", "open a pull request"]),
    ("default", &["call", "bench__records", r#"{"size":256}"#]),
    ("default", &["call", "bench__records", r#"{"size":1000000}"#, "--preview"]),
    ("default", &["read", "HANDLE"]),
    ("default", &["run", "script.js"]),
    ("default", &["types", "types"]),
    ("default", &["approve"]),
    ("default", &["bench"]),
    ("default", &["log"]),
    ("default", &["stats"]),
    ("default", &["tune"]),
    ("default", &["eval", "queries.jsonl"]),
    ("default", &["import"]),
    ("edited", &["add", "extra", "--", "true"]),
    ("edited", &["remove", "bench"]),
    ("default", &["index"]),
    ("default", &["doctor"]),
];

impl Run<'_> {
    pub fn commands(&mut self) {
        let (stage, no_model) = (self.stage, self.options.no_model);
        stage.write("script.js", "return (await tools.bench.records({size: 1000})).length;");
        stage.write(
            "queries.jsonl",
            stage.queries[..10]
                .iter()
                .map(|query| format!("{}\n", serde_json::json!(query)))
                .collect::<String>(),
        );
        let preview = output(stage.toolsift("keywords").args([
            "call",
            "bench__records",
            r#"{"size":100000}"#,
            "--preview",
        ]));
        let handle = preview.lines().find_map(|line| line.strip_prefix("handle: ")).unwrap();

        let mut commands = COMMANDS.to_vec();
        let turns =
            Turns { rounds: self.options.amount(15), burst: 1, budget: self.options.pause(2) };
        let times = turns.take(&mut commands, |(config, words), _| {
            fs::copy(stage.folder.join("keywords.toml"), stage.folder.join("edited.toml")).unwrap();
            let mut command =
                stage.toolsift(if no_model && *config == "default" { "keywords" } else { config });
            command.args(words.iter().map(|word| word.replace("HANDLE", handle)));
            let started = Instant::now();
            output(&mut command);
            started.elapsed()
        });
        for ((config, words), times) in commands.iter().zip(&times) {
            let note = if *config == "keywords" { " (keywords)" } else { "" };
            self.report.row("commands", &(words.join(" ") + note)).times(times);
        }
        self.report.print("commands");
    }
}
