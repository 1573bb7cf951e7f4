use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt};

/// Logs go to stderr. Libraries stay silent, since they log URLs and payloads.
pub fn start(verbosity: u8) {
    let from_environment = std::env::var("TOOLSIFT_LOG").ok().and_then(|level| level.parse().ok());
    let level = match verbosity {
        0 => from_environment.unwrap_or(Level::WARN),
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let lines =
        fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let ours = lines.with_filter(Targets::new().with_target("toolsift", level));
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours));
}
