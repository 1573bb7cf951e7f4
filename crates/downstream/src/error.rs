use std::time::Duration;

use humantime::format_duration;

/// Why a server cannot be started or listed. Text from outside is already redacted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StartError {
    #[error(
        "its command `{command}` was not found. Install it, or give its full path in the \
         config. {searched}"
    )]
    NotFound { command: String, searched: String },
    #[error("its command is a whole command line. Keep `{0}` there, and put the rest in args")]
    CommandLine(String),
    #[error("its cwd {0} is not a folder. Create it, or correct the config")]
    NoFolder(String),
    #[error("its command `{command}` cannot be run: {cause}. Check the file and its permissions")]
    CannotRun { command: String, cause: String },
    #[error("its header `{0}` has a character that HTTP does not allow. Correct it in the config")]
    BadHeader(String),
    #[error("{0}")]
    Http(String),
    /// A new login would cure it.
    #[error("{0}")]
    Login(String),
    #[error("{first} (and as an HTTP+SSE server, {second})")]
    NorSse { first: Box<Self>, second: Box<Self> },
    #[error("{0}")]
    Ended(String),
    #[error(
        "it did not answer within {}. If it is only slow, raise its startup_timeout{stderr}",
        format_duration(*limit)
    )]
    Timeout { limit: Duration, stderr: String },
    #[error("its handshake failed: {0}. Check that it is an MCP server")]
    Handshake(String),
    #[error("it did not list its tools: {0}")]
    Listing(String),
    #[error("{second} (before that, asked another way, {first})")]
    Twice { first: Box<Self>, second: Box<Self> },
    #[error("it keeps failing, so the next try is in {} s. Last time, {cause}", wait.as_secs() + 1)]
    BackingOff { cause: Box<Self>, wait: Duration },
    #[error("it has {0} calls under way, which is its limit. Try again when one has finished")]
    Busy(usize),
    #[error("the gateway runs as many processes as it may (http.max_processes). Try again later")]
    Crowded,
    #[error("toolsift is shutting down")]
    Closed,
}

/// Why a call has no result.
#[derive(Debug, Clone, thiserror::Error)]
pub enum CallError {
    #[error("its definition changed before the call was sent")]
    Withdrawn,
    /// It provably never reached the server.
    #[error(transparent)]
    NotSent(#[from] StartError),
    /// The server answered, and said no.
    #[error("{0}")]
    Refused(String),
    /// The server answered with a JSON-RPC error.
    #[error(
        "error {}: {}{}",
        .0.code.0,
        .0.message,
        .0.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default()
    )]
    Failed(rmcp::ErrorData),
    /// The server wants input that cannot be had, and has stopped short of a result.
    #[error("{0}")]
    Unanswered(String),
    /// It continues a request that is no longer waiting, so sending it would run that twice.
    #[error("its requestState is unknown, used or expired")]
    Stale,
    /// It may or may not have run.
    #[error("{0}")]
    OutcomeUnknown(String),
}
