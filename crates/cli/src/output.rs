//! Data goes to stdout, and everything else to stderr.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use toolsift_gateway::{Gateway, Scope};
use toolsift_shape::text::{printable, visible_json};
use tracing::Level;

/// Prints text that may come from a server. A terminal never gets its control characters.
pub fn print(text: &str) -> Result<()> {
    write(&if io::stdout().is_terminal() { printable(text) } else { text.to_owned() }).map(drop)
}

pub fn print_json(json: &str) -> Result<()> {
    write(&visible_json(json)).map(drop)
}

/// Prints `text` as it is, and returns whether anyone is still reading.
pub fn write(text: &str) -> Result<bool> {
    let ending = if text.ends_with('\n') { "" } else { "\n" };
    match write!(io::stdout().lock(), "{text}{ending}") {
        // The reader, such as `head`, has what it wanted.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => Ok(written.map(|()| true)?),
    }
}

pub fn say(text: &str) {
    say_at(Level::INFO, text);
}

pub fn say_at(level: Level, text: &str) {
    let line = crate::logging::as_json(level, text).unwrap_or_else(|| printable(text));
    let _ = writeln!(io::stderr(), "{line}");
}

/// Asks on the terminal. Anything but a yes is a no.
pub async fn confirm(question: &str) -> bool {
    say(&format!("{question}\n[y/N]"));
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await;
    matches!(answer, Ok(Some(Ok(line))) if matches!(&*line.trim().to_lowercase(), "y" | "yes"))
}

/// Shows on a terminal only, and leaves nothing behind.
pub fn spinner(message: String) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_finish(ProgressFinish::AndClear)
        .with_message(message);
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(100));
    }
    spinner
}

pub async fn list_with_progress(gateway: &Gateway, scope: Scope) {
    let mut shown = None;
    let show = |left: &[String]| {
        if !left.is_empty() {
            let message = format!("listing servers, {} to go: {}", left.len(), left.join(", "));
            shown.get_or_insert_with(|| spinner(String::new())).set_message(message);
        }
    };
    gateway.list(scope, show).await;
}

/// Rows with their columns lined up.
pub fn table(rows: &[impl AsRef<[String]>]) -> Vec<String> {
    aligned(rows, usize::MAX)
}

/// The same, with the columns from `first_figure` on lined up at the right.
pub fn aligned(rows: &[impl AsRef<[String]>], first_figure: usize) -> Vec<String> {
    let rows = Vec::from_iter(rows.iter().map(AsRef::as_ref));
    let width =
        |column: usize| rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &&[String]| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            if column < first_figure {
                format!("{cell:width$}  ")
            } else {
                format!("{cell:>width$}  ")
            }
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
