//! An MCP server that serves any catalogue file, and misbehaves on request.
//!
//! It writes JSON-RPC by hand, because an SDK would not let it break the rules.

mod asides;
mod chaos;
mod http;
mod oauth;
mod offers;
mod protocol;
mod sse;
mod stdio;
mod tools;

use std::{path::PathBuf, sync::Arc, time::Duration};

use clap::{Parser, ValueEnum};

use protocol::Fixture;

#[derive(Parser)]
struct Options {
    /// A file with tools to serve in place of the built-in ones, instructions, resources and prompts
    #[arg(long)]
    catalog: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "legacy")]
    era: Era,
    /// Serve HTTP on loopback, and print the URL
    #[arg(long, value_enum)]
    http: Option<Replies>,
    /// The loopback address to serve HTTP on
    #[arg(long, default_value = "127.0.0.1")]
    address: std::net::IpAddr,
    /// The port to serve HTTP on, in place of a free one
    #[arg(long, default_value = "0")]
    port: u16,
    /// The bearer token that HTTP requests must carry
    #[arg(long)]
    token: Option<String>,
    /// What an HTTP+SSE stream names as its endpoint, in place of the real one
    #[arg(long)]
    endpoint: Option<String>,
    #[arg(long, default_value = "100")]
    page_size: usize,
    /// A file that gets a line for each start, request and cancellation
    #[arg(long)]
    events: Option<PathBuf>,
    /// Answer nothing until this file exists
    #[arg(long)]
    wait_for: Option<PathBuf>,
    #[arg(long, value_enum)]
    fault: Vec<Fault>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Era {
    Legacy,
    Modern,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Replies {
    Json,
    Events,
    /// The older HTTP+SSE transport
    Sse,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Fault {
    /// Exit at once, with $LAST_WORDS on stderr, and any --token
    ExitAtStart,
    /// Exit when asked for server/discover
    DieOnProbe,
    /// Answer server/discover with an error of its own making
    OddErrorOnProbe,
    /// Fail every tools/list after the first that --events holds
    ListOnlyOnce,
    /// Write banners and log lines to stdout
    DirtyStdout,
    /// Write a megabyte to stderr before answering
    FloodStderr,
    /// Ask for roots as soon as the handshake is over
    AskRoots,
    /// Never answer resources/list
    IgnoreResources,
    /// Give the same cursor on every page
    RepeatCursor,
    /// Keep running when stdin closes
    IgnoreEof,
    /// Give errors a made-up id, as Python's SDK 1.x does for an unknown HTTP session
    MisaddressErrors,
    /// Refuse an unknown HTTP session with 400 and the request's id
    BlameSession,
    /// Refuse every HTTP request, quoting all that it carried
    QuoteRequest,
    /// Refuse to refresh a token, quoting the request
    RefuseRefresh,
    /// Put the sign-in page on another origin, and promise no `iss`
    SplitIssuer,
    /// Name the scope of a sign-in only when refusing a POST
    ChallengePosts,
    /// Take the address of a document as a client's id
    ReadDocuments,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> std::io::Result<()> {
    let fixture = Arc::new(Fixture::new(Options::parse())?);
    fixture.record(&format!("start {}", std::process::id()));
    if fixture.has(Fault::ExitAtStart) {
        eprintln!("{}", std::env::var("LAST_WORDS").unwrap_or_default());
        fixture.options.token.iter().for_each(|token| eprintln!("bad token {token}"));
        std::process::exit(3);
    }
    if fixture.has(Fault::FloodStderr) {
        eprint!("{}", format!("{}\n", "noise ".repeat(100)).repeat(2000));
    }
    if let Some(gate) = &fixture.options.wait_for {
        wait_for(gate).await;
    }
    match fixture.options.http {
        Some(_) => http::serve(fixture).await,
        None => stdio::serve(fixture).await,
    }
}

async fn wait_for(file: &std::path::Path) {
    while !file.exists() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
