mod add;
mod approve;
mod bench;
mod call;
mod completions;
mod demo;
mod doctor;
mod eval;
mod explain;
mod import;
mod index;
mod log;
mod login;
mod read;
mod remove;
mod run;
mod search;
mod serve;
mod stats;
mod status;
mod tune;
mod types;

use std::process::ExitCode;

use crate::context::Context;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the gateway for an MCP client, on stdin and stdout, or for many over HTTP
    Serve(serve::Serve),
    /// Move the servers of your MCP clients here, and leave one entry in each
    Import(import::Import),
    /// Add a server to the config
    Add(add::Add),
    /// Take a server out of the config and its profiles
    Remove(remove::Remove),
    /// List every server's tools into the cache, and embed them
    Index(index::Index),
    /// Find tools, and print what a model would see
    Search(search::Search),
    /// Call a tool
    Call(call::Call),
    /// Print a stored result, or part of it
    Read(read::Read),
    /// Run a script that calls tools
    Run(run::Run),
    /// Write a TypeScript file for each tool
    Types(types::Types),
    /// Show what is known of each server, without starting any
    Status(status::Status),
    /// Show the tool definitions that have changed, and accept them
    Approve(approve::Approve),
    /// Start each server, and explain what is wrong and how to fix it
    Doctor(doctor::Doctor),
    /// Sign in to a remote server
    Login(login::Login),
    /// Forget the login of a remote server
    Logout(login::Logout),
    /// Count what your servers' tools cost, and what toolsift saves
    Bench(bench::Bench),
    /// Show the latest searches, calls, reads and scripts
    Log(log::Log),
    /// Show where the tokens went, and what to change in the config
    Stats(stats::Stats),
    /// Score search against a file of labelled queries
    Eval(eval::Eval),
    /// Propose synonyms and phrases from searches that missed
    Tune(tune::Tune),
    /// Search and call three reference servers, and count the tokens saved (needs npx)
    Demo,
    /// Print a completion script for your shell
    Completions(completions::Completions),
}

impl Command {
    pub async fn run(self, context: &Context) -> anyhow::Result<ExitCode> {
        match self {
            Self::Serve(serve) => serve.run(context).await,
            Self::Import(import) => import.run(context).await,
            Self::Add(add) => add.run(context),
            Self::Remove(remove) => remove.run(context),
            Self::Index(index) => index.run(context).await,
            Self::Search(search) => search.run(context).await,
            Self::Call(call) => call.run(context).await,
            Self::Read(read) => read.run(context).await,
            Self::Run(run) => run.run(context).await,
            Self::Types(types) => types.run(context).await,
            Self::Status(status) => status.run(context),
            Self::Approve(approve) => approve.run(context).await,
            Self::Doctor(doctor) => doctor.run(context).await,
            Self::Login(login) => login.run(context).await,
            Self::Logout(logout) => logout.run(context).await,
            Self::Bench(bench) => bench.run(context).await,
            Self::Log(log) => log.run(context).await,
            Self::Stats(stats) => stats.run(context),
            Self::Eval(eval) => eval.run(context).await,
            Self::Tune(tune) => tune.run(context).await,
            Self::Demo => demo::run(context).await,
            Self::Completions(completions) => completions.run(),
        }
    }
}

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
