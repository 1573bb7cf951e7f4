//! Times the real binary over stdio and from a shell. docs/benchmarks.md says how to run it.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "a report, which fails by panicking")]

use std::{
    env,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use toolsift_embed::{Engine, Model};
use toolsift_testkit::{Client, Era, Home};

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_toolsift"))
}

fn main() {
    calls();
    if let Some(corpus) = env::var_os("TOOLSIFT_CORPUS") {
        searches(PathBuf::from(corpus).join("servers"));
    }
}

type Job<'a> = (&'a str, Box<dyn FnMut(usize) + 'a>);

/// Runs the jobs in turn, so that a busy moment costs them all alike.
fn compare(title: &str, rounds: usize, jobs: &mut [Job]) {
    let mut times = vec![Vec::new(); jobs.len()];
    for round in 0..rounds {
        for ((_, job), times) in jobs.iter_mut().zip(&mut times) {
            let started = Instant::now();
            job(round);
            times.push(started.elapsed());
        }
    }
    println!("{title}");
    for ((name, _), times) in jobs.iter().zip(&mut times) {
        times.sort();
        let at = |percent: usize| -> Duration { times[times.len() * percent / 100] };
        println!("  {name:24} p50 {:>9.2?}  p99 {:>9.2?}", at(50), at(99));
    }
}

fn calls() {
    let home = home();
    home.configure(&format!("[servers.s]\ncommand = {}", json!(home.fixture())));
    let mut direct = Client::start(Command::new(home.fixture()), Era::Legacy);
    let mut gateway = home.serve();
    let mut peer = env::var_os("MCP_COMPRESSOR").map(|program| {
        let mut command = Command::new(program);
        command.args(["--server-name", "s", "--"]).arg(home.fixture());
        Client::start(command, Era::Legacy)
    });
    for (size, rounds) in [(10, 5000), (1 << 20, 100), (10 << 20, 20)] {
        let arguments = || json!({ "size": size });
        let check = |reply: toolsift_testkit::Reply| assert!(reply.line.len() > size);
        let mut jobs: Vec<Job> = vec![
            ("direct", Box::new(|_| check(direct.tool("bytes", arguments())))),
            ("toolsift", Box::new(|_| check(gateway.call("s__bytes", arguments())))),
        ];
        if let Some(peer) = &mut peer {
            let call = || json!({ "tool_name": "bytes", "tool_input": arguments() });
            jobs.push((
                "mcp-compressor",
                Box::new(move |_| check(peer.tool("s_invoke_tool", call()))),
            ));
        }
        compare(&format!("A call that returns {size} bytes"), rounds, &mut jobs);
    }
}

fn searches(servers: PathBuf) {
    let lines = include_str!("queries/held-out.jsonl").lines();
    let queries: Vec<Value> =
        lines.map(|line| serde_json::from_str::<Value>(line).unwrap()["query"].take()).collect();
    let query = |round: usize| queries[round % queries.len()].as_str().unwrap();
    let (keywords, mut hybrid) = (home(), home());
    hybrid.set("HF_HUB_OFFLINE", "0");
    for (name, home) in [("keywords", &keywords), ("hybrid", &hybrid)] {
        home.catalogs(&servers);
        let started = Instant::now();
        home.ok(&["index"]);
        println!("A cold index, {name}: {:.1?}", started.elapsed());
    }
    let model =
        Model::named(Engine::BuiltIn, None, &hybrid.path("cache/models")).unwrap().load().unwrap();

    let mut started = Vec::new();
    compare(
        "A warm start and its first search",
        20,
        &mut [(
            "stdio",
            Box::new(|round| {
                let mut client = hybrid.serve();
                client.search(query(round));
                // Stopping is not part of it.
                started.push(client);
            }),
        )],
    );
    drop(started);
    compare(
        "toolsift search",
        20,
        &mut [
            ("keywords", Box::new(|round| drop(keywords.ok(&["search", query(round)])))),
            ("hybrid", Box::new(|round| drop(hybrid.ok(&["search", query(round)])))),
        ],
    );
    let (mut by_keywords, mut by_both) = (keywords.serve(), hybrid.serve());
    compare(
        "search_tools",
        2 * queries.len(),
        &mut [
            ("embedding the query", Box::new(|round| drop(model.embed(query(round))))),
            ("hybrid", Box::new(|round| drop(by_both.search(query(round))))),
            ("keywords", Box::new(|round| drop(by_keywords.search(query(round))))),
        ],
    );
    for (name, client) in [("keywords", by_keywords), ("hybrid", by_both)] {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", client.pid())).unwrap_or_default();
        println!(
            "{name}: {}",
            status.lines().find(|line| line.starts_with("VmRSS")).unwrap_or_default()
        );
    }
}
