use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use toolsift_gateway::{Scope, ServerStatus, State};
use toolsift_shape::text::count;

use super::exit_code;
use crate::{context::Context, model, output, selection};

#[derive(clap::Args)]
pub struct Doctor {
    /// The servers to check [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    ok: bool,
    config: Check,
    servers: Vec<Check>,
    /// Absent when the config cannot be read.
    search: Option<Check>,
}

#[derive(Default, Serialize)]
struct Check {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    detail: String,
    /// Each with its fix.
    problems: Vec<String>,
}

impl Doctor {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let mut report = self.examine(context).await?;
        report.ok = report.problems() == 0;
        if self.json {
            output::print_json(&serde_json::to_string_pretty(&report)?)?;
        } else {
            output::print(&report.text())?;
        }
        Ok(exit_code(report.ok))
    }

    async fn examine(&self, context: &Context) -> Result<Report> {
        let file = |problems| Check {
            name: "config".to_owned(),
            detail: context.paths.config_file.display().to_string(),
            problems,
            state: None,
        };
        let mut config = match context.config() {
            Ok(config) => config,
            Err(error) => {
                return Ok(Report { config: file(vec![error.to_string()]), ..Report::default() });
            }
        };
        let chosen: Vec<usize> = match &self.names[..] {
            [] => (0..config.servers.len()).collect(),
            names => names
                .iter()
                .map(|name| selection::position(&config, name))
                .collect::<Result<_>>()?,
        };
        selection::keep(&mut config, &chosen);
        let gateway = context.open(config)?;
        output::list_with_progress(&gateway, Scope::All).await;

        let servers = gateway.status().into_iter().enumerate();
        let servers = servers.filter(|(position, _)| chosen.contains(position));
        // Keywords alone are a way to run, not a fault.
        let search = Check {
            name: "search".to_owned(),
            problems: Vec::from_iter(gateway.prepare_search().err().map(|e| e.to_string())),
            detail: format!("by {}", model::describe(&gateway, &gateway.load_embeddings())),
            state: None,
        };
        Ok(Report {
            ok: false,
            config: file(gateway.config_problems()),
            servers: servers.map(|(_, server)| check(server)).collect(),
            search: Some(search),
        })
    }
}

fn check(server: ServerStatus) -> Check {
    let ServerStatus {
        name, state, reason, tools, protocol, mut problems, approval_problem, ..
    } = server;
    let reason = reason.unwrap_or("it has not been listed".to_owned());
    let (detail, problems) = match state {
        State::Ready => {
            if let Some(last) = problems.last_mut() {
                last.push_str(". Update the server, or tell its maintainers");
            }
            problems.extend(approval_problem);
            let protocol = protocol.unwrap_or_default();
            (format!("{}, protocol {protocol}", count(tools, "tool")), problems)
        }
        State::Disabled => (reason, Vec::new()),
        State::Unusable => ("not started".to_owned(), vec![reason]),
        State::Failed | State::Unlisted => ("not listed".to_owned(), vec![reason]),
    };
    Check { name, state: Some(state), detail, problems }
}

impl Report {
    fn checks(&self) -> impl Iterator<Item = &Check> {
        [&self.config].into_iter().chain(&self.servers).chain(&self.search)
    }

    fn problems(&self) -> usize {
        self.checks().map(|check| check.problems.len()).sum()
    }

    fn text(&self) -> String {
        let row = |check: &Check| {
            let verdict = match check.state {
                Some(State::Disabled) => "off",
                _ if check.problems.is_empty() => "ok",
                _ => "FAIL",
            };
            [verdict.to_owned(), check.name.clone(), check.detail.clone()]
        };
        let rows = output::table(&self.checks().map(row).collect::<Vec<_>>());
        let mut lines = Vec::new();
        for (check, row) in self.checks().zip(rows) {
            lines.push(row);
            let problems = check.problems.iter().flat_map(|problem| problem.lines());
            lines.extend(problems.map(|line| format!("      {line}")));
        }
        lines.push(match self.problems() {
            0 => "\nNo problems.".to_owned(),
            problems => format!("\n{}.", count(problems, "problem")),
        });
        if self.servers.iter().any(|server| server.state == Some(State::Failed)) {
            let hint = "If a server exits, fix what its stderr reports. -vv shows all of it.";
            lines.push(hint.to_owned());
        }
        lines.join("\n")
    }
}
