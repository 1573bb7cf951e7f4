use std::{
    fmt::{self, Debug},
    sync::OnceLock,
    time::SystemTime,
};

use serde_json::{Value, json};
use toolsift_shape::text::visible_json;
use tracing::{
    Event, Level, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    fmt::{FmtContext, FormatEvent, FormatFields, format::Writer},
    layer::SubscriberExt,
    registry::LookupSpan,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

static FORMAT: OnceLock<Format> = OnceLock::new();

/// Logs go to stderr. Libraries stay silent, since they log URLs and payloads.
pub fn start(verbosity: u8, format: Format) {
    let from_environment = std::env::var("TOOLSIFT_LOG").ok().and_then(|level| level.parse().ok());
    let level = match verbosity {
        0 => from_environment.unwrap_or(Level::WARN),
        1 => Level::INFO,
        _ => Level::DEBUG,
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = lines.with_target(false).log_internal_errors(false);
    let lines = match FORMAT.get_or_init(|| format) {
        Format::Text => lines.boxed(),
        Format::Json => lines.event_format(JsonLines).boxed(),
    };
    let ours = lines.with_filter(Targets::new().with_target("toolsift", level));
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ours));
}

/// What a command says, as a line of the log, if that is JSON. No verbosity hides it.
pub fn as_json(level: Level, message: &str) -> Option<String> {
    (FORMAT.get() == Some(&Format::Json)).then(|| Line::new(level, message).text())
}

struct JsonLines;

impl<S, N> FormatEvent<S, N> for JsonLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<S, N>, mut out: Writer, event: &Event) -> fmt::Result {
        let mut line = Line::new(*event.metadata().level(), "");
        event.record(&mut line);
        writeln!(out, "{}", line.text())
    }
}

struct Line(Value);

impl Line {
    fn new(level: Level, message: &str) -> Self {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        Self(json!({ "time": time, "level": level.as_str().to_lowercase(), "message": message }))
    }

    fn text(&self) -> String {
        visible_json(&self.0.to_string()).to_string()
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.0[field.name()] = format!("{value:?}").into();
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0[field.name()] = value.into();
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0[field.name()] = value.into();
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0[field.name()] = value.into();
    }
}
