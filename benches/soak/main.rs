//! Many calls through the real binary to servers that misbehave. docs/benchmarks.md has the method.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a report, which fails by panicking")]
#![cfg_attr(not(target_os = "linux"), allow(unused))]

mod ledger;
mod vitals;

use std::time::Instant;

use clap::Parser;
use serde_json::json;
use toolsift_testkit::{Client, Era, Home, eventually};

use ledger::Ledger;
use vitals::Vitals;

const SERVERS: usize = 20;
const AT_ONCE: usize = 64;
const TIMEOUT_MS: u64 = 2000;
const ROUND: usize = 2500;

/// What the servers do in each round, how often, and whether the call can still succeed. The
/// other calls are simply answered.
const ACTS: &[(&str, usize, bool)] = &[
    ("dawdle", 500, true),
    ("answer at length", 5, true),
    ("hang", 3, false),
    ("answer too late", 3, true),
    ("freeze", 1, true),
    ("get killed", 3, false),
    ("get killed later", 3, true),
    ("get killed mid-line", 2, false),
    ("get killed with a child", 1, false),
    ("flood stderr", 2, true),
    ("flood progress", 2, true),
    ("flood logs", 2, true),
    ("flood pings", 2, true),
    ("flood changes", 2, true),
    ("answer nobody", 2, true),
    ("answer twice", 5, true),
    ("write random bytes", 5, true),
    ("answer broken JSON", 5, false),
    ("answer too deep", 2, false),
    ("answer too much", 1, false),
];

#[derive(Parser)]
struct Options {
    /// Decides the server and the act of every call
    #[arg(long, default_value = "1")]
    seed: u64,
    #[arg(long, default_value = "100000")]
    calls: usize,
    /// Call through `serve --http`, with a new client each round
    #[arg(long)]
    http: bool,
    /// Be a 2026-07-28 client
    #[arg(long)]
    modern: bool,
    /// Declare elicitation, so that calls to a legacy server may have to take turns
    #[arg(long)]
    elicitation: bool,
    /// `cargo bench` passes it.
    #[arg(long, hide = true)]
    bench: bool,
}

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("The soak needs Linux.");
}

#[cfg(target_os = "linux")]
fn main() {
    toolsift_testkit::adopt_orphans();
    soak(&Options::parse());
    eventually("no process is left", || !toolsift_testkit::has_children());
    println!("No process is left.");
}

fn soak(options: &Options) {
    let home = home();
    let era = if options.modern { Era::Modern } else { Era::Legacy };
    let listening = options.http.then(|| home.listen(&[]));
    let declared = if options.elicitation { json!({ "elicitation": {} }) } else { json!({}) };
    let connect = || match &listening {
        Some(gateway) => gateway.client_with(era, declared.clone()),
        None => Client::start_with(home.command(&["serve"]), era, declared.clone()),
    };
    let mut client = connect();
    let pid = listening.as_ref().map_or_else(|| client.pid(), |gateway| gateway.pid());

    println!("Seed {}\n{:>8} {:>8} {}", options.seed, "calls", "seconds", Vitals::HEADING);
    let mut random = fastrand::Rng::with_seed(options.seed);
    let (mut ledger, mut history, started) = (Ledger::default(), Vec::new(), Instant::now());
    for done in (0..options.calls).step_by(ROUND) {
        let size = ROUND.min(options.calls - done);
        for act in shuffled_acts(&mut random).into_iter().take(size) {
            ledger.await_replies(&mut client, AT_ONCE - 1);
            ledger.send(&mut client, random.usize(..SERVERS), act, random.u64(..));
        }
        ledger.await_replies(&mut client, 0);
        if options.http {
            ledger.close(std::mem::replace(&mut client, connect()));
        }
        let vitals = at_rest(pid, history.first(), &mut ledger, &mut client);
        println!("{:>8} {:>8.1} {vitals}", done + size, started.elapsed().as_secs_f64());
        history.push(vitals);
    }
    ledger.close(client);
    drop(listening);
    ledger.audit(&home);
    vitals::assert_memory_is_flat(&history);
}

fn home() -> Home {
    let home = Home::new(env!("CARGO_BIN_EXE_toolsift"));
    let tool = json!({ "name": "chaos", "inputSchema": { "type": "object" } });
    let catalog = home.write("chaos.json", json!({ "tools": [tool] }).to_string());
    home.configure(&format!("timeout = \"{TIMEOUT_MS}ms\"\nresults.max_tokens = 0"));
    for server in 0..SERVERS {
        let era = ["legacy", "modern"][server % 2];
        home.server(&ledger::name(server), &["--era", era, "--catalog", catalog.to_str().unwrap()]);
    }
    home.ok(&["index"]);
    home
}

fn shuffled_acts(random: &mut fastrand::Rng) -> Vec<(&'static str, bool)> {
    let copies = |&(act, count, can_succeed)| std::iter::repeat_n((act, can_succeed), count);
    let mut acts: Vec<_> = ACTS.iter().flat_map(copies).collect();
    acts.resize(ROUND, ("answer", true));
    random.shuffle(&mut acts);
    acts
}

/// Every server must have recovered. With all up and no call open, rounds can be compared.
fn at_rest(pid: u32, first: Option<&Vitals>, ledger: &mut Ledger, client: &mut Client) -> Vitals {
    for server in 0..SERVERS {
        eventually("each server recovers", || ledger.probe(client, server));
    }
    eventually("descriptors and processes are back to what they were", || {
        first.is_none_or(|first| Vitals::of(pid).holds_no_more_than(first))
    });
    Vitals::of(pid)
}
