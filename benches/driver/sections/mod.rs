mod calls;
mod commands;
mod load;
mod searches;

use serde::Deserialize;

use crate::{Options, client::Transport, contender::Contender, report::Report, stage::Stage};

/// How many times larger the catalogue of `scale` is.
pub const SCALE: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Section {
    /// The time added to a small call
    Calls,
    /// The time added to results of 1 MB and 10 MB
    Large,
    /// Both of those, where the server is reached over HTTP
    Remote,
    /// From a warm start to the first useful reply
    Start,
    /// The time of a search
    Search,
    /// Resident memory, and processor time when idle
    Memory,
    /// Start, search and memory with ten times the tools
    Scale,
    /// The time of each command
    Commands,
    /// Calls a second over HTTP, from 1,000 clients
    Load,
}

impl Section {
    pub fn measure(
        self,
        options: &Options,
        stage: &Stage,
        contenders: Vec<Contender>,
        report: &mut Report,
    ) {
        let mut run = Run { options, stage, contenders, report };
        match self {
            Self::Calls => {
                for transport in [Transport::Pipes, Transport::Sockets, Transport::Http] {
                    run.small_calls(transport);
                }
            }
            Self::Large => {
                for transport in [Transport::Pipes, Transport::Sockets, Transport::Http] {
                    run.large_calls(transport);
                }
            }
            Self::Remote => run.remote_calls(),
            Self::Start => run.start("start"),
            Self::Search => run.search("search"),
            Self::Memory => run.memory("memory"),
            Self::Scale => {
                for mut larger in Contender::all(options, &Stage::new(options, SCALE)) {
                    if larger.sections.contains(&self) {
                        larger.name += &format!(" ×{SCALE}");
                        run.contenders.push(larger);
                    }
                }
                run.start("start at scale");
                run.search("search at scale");
                run.memory("memory at scale");
            }
            Self::Commands => run.commands(),
            Self::Load => run.load(),
        }
    }
}

struct Run<'a> {
    options: &'a Options,
    stage: &'a Stage,
    contenders: Vec<Contender>,
    report: &'a mut Report,
}
