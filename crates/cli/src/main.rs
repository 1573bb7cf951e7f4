//! Arguments and output. Each command has a file under `commands`.

mod bench;
mod changes;
mod commands;
mod context;
mod logging;
mod model;
mod output;
mod queries;
mod report;
mod selection;
mod stats;
mod tokens;

use std::process::ExitCode;

use clap::Parser;

use commands::Command;
use context::{Context, Options};

/// Under load, glibc's took a fifth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An MCP gateway: one entry in your client, one search for the tools of all your servers.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    options: Options,
}

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == toolsift_script::WORKER_ARGUMENT) {
        return toolsift_script::work();
    }
    // In KiB. Or an idle gateway would keep the room that its last large result took.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, 1024);
    let Arguments { command, options } = Arguments::parse();
    logging::start(options.verbose, options.log_format);
    run(command, options).unwrap_or_else(|error| {
        output::say_at(tracing::Level::ERROR, &format!("error: {error}"));
        ExitCode::FAILURE
    })
}

fn run(command: Command, options: Options) -> anyhow::Result<ExitCode> {
    // A relay does little between reads, so handing work to other threads only delays it.
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    // With many clients, a few requests go all their way while they are in the processor's cache.
    let runtime = runtime.max_io_events_per_tick(16).event_interval(255).enable_all().build()?;
    let context = Context::new(options)?;
    let outcome = runtime.block_on(async {
        // Once this is handled, a write past `ulimit -f` fails as it would on a full disk.
        #[cfg(unix)]
        let _ = tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into());
        let outcome = tokio::select! {
            outcome = command.run(&context) => outcome,
            Ok(status) = interrupted(&context) => Ok(status),
        };
        context.close().await;
        outcome
    });
    // A read of stdin cannot be cancelled, and would be waited for.
    runtime.shutdown_background();
    outcome
}

/// Waits for a request to stop, and returns the status that shells use for it.
async fn interrupted(context: &Context) -> std::io::Result<ExitCode> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_close()?;
    let terminated = async {
        terminate.recv().await;
        if context.on_terminate.take().is_some_and(|command| command.send(()).is_ok()) {
            terminate.recv().await;
        }
    };
    tokio::select! {
        () = terminated => Ok(ExitCode::from(143)),
        interrupt = tokio::signal::ctrl_c() => interrupt.map(|()| ExitCode::from(130)),
    }
}
