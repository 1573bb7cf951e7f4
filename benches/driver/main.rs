//! Runs toolsift and its peers side by side on the same fixture servers. It needs Linux.
//! docs/benchmarks.md gives the method.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a report, which fails by panicking")]

mod chart;
mod client;
mod contender;
mod http;
mod process;
mod report;
mod sections;
mod stage;
mod targets;
mod turns;

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use clap::{Parser, ValueEnum};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use contender::Contender;
use report::Report;
use sections::Section;
use stage::Stage;

#[derive(Parser)]
struct Options {
    /// What to measure. By default, everything
    sections: Vec<Section>,
    /// A file that describes peers, such as benches/peers/peers.toml
    #[arg(long)]
    peers: Option<PathBuf>,
    /// Leave out the contenders whose names start with this
    #[arg(long, value_name = "NAME")]
    without: Vec<String>,
    /// A folder with the catalogue in servers/. By default, a small one is made up
    #[arg(long, env = "TOOLSIFT_CORPUS")]
    corpus: Option<PathBuf>,
    /// The folder with toolsift, toolsift-fixture and toolsift-relay. By default, this build's
    #[arg(long)]
    binaries: Option<PathBuf>,
    /// Take a few samples, to see that it works
    #[arg(long)]
    smoke: bool,
    /// Leave out hybrid search, and download no model
    #[arg(long)]
    no_model: bool,
    /// Write the figures and the targets to this file
    #[arg(long)]
    json: Option<PathBuf>,
    /// Write the chart to this file
    #[arg(long)]
    svg: Option<PathBuf>,
    /// Set by the driver, when it has left the network
    #[arg(long, hide = true)]
    isolated: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    /// How much of something to do.
    fn amount(&self, full: usize) -> usize {
        if self.smoke { full.div_ceil(50) } else { full }
    }

    fn pause(&self, seconds: u64) -> Duration {
        Duration::from_secs(seconds) / if self.smoke { 10 } else { 1 }
    }
}

fn main() {
    let mut options = Options::parse();
    if options.sections.is_empty() {
        options.sections = Section::value_variants().to_vec();
    }
    if options.isolated { measure(&options) } else { prepare(&options) }
}

/// Indexes, which may download the model, and then starts again without a network.
fn prepare(options: &Options) {
    let stage = Stage::new(options, 1);
    stage.index(options);
    if options.sections.contains(&Section::Scale) {
        let larger = Stage::new(options, sections::SCALE);
        larger.borrow_cache(&stage);
        larger.index(options);
    }
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/interop/isolated"));
    command.args(["env", "HF_HUB_OFFLINE=1"]);
    command.args(options.corpus.iter().map(|path| format!("TOOLSIFT_CORPUS={}", path.display())));
    let error = command
        .arg(env::current_exe().unwrap())
        .arg("--isolated")
        .args(env::args_os().skip(1))
        .exec();
    panic!("cannot run tests/interop/isolated: {error}");
}

fn measure(options: &Options) {
    let open_files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: open_files.maximum, ..open_files }).unwrap();

    let stage = Stage::new(options, 1);
    let mut report = Report::default();
    for section in &options.sections {
        let started = Instant::now();
        let mut contenders = Contender::all(options, &stage);
        contenders.retain(|contender| contender.sections.contains(section));
        section.measure(options, &stage, contenders, &mut report);
        eprintln!("({section:?} took {:.0?})", started.elapsed());
    }
    let targets = targets::judge(&report);
    targets::print(&targets);
    if let Some(path) = &options.json {
        let json = serde_json::json!({ "figures": report.figures, "targets": targets });
        fs::write(path, format!("{json:#}\n")).unwrap();
    }
    if let Some(path) = &options.svg {
        fs::write(path, chart::draw(&report)).unwrap();
    }
}
