//! A report is put together once, and written for a terminal or as a page.

mod html;
mod text;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use serde::Serialize;

use crate::output;

#[derive(clap::Args)]
pub struct Form {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Also write one self-contained page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub struct Report {
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(&'static str),
    Text(String),
    List(Vec<String>),
    Table(Table),
    Code(String),
    /// Each figure with its caption. Only a page shows them.
    Figures(Vec<(String, &'static str)>),
    /// Dollars after each turn, for each name. Only a page shows them.
    Curves(Vec<(&'static str, Vec<f64>)>),
}

/// Names in the first column, and numbers in the rest.
pub struct Table {
    pub head: Vec<&'static str>,
    pub rows: Vec<Row>,
    /// What the bars show. Only a page has them.
    pub legend: &'static [&'static str],
}

pub struct Row {
    pub cells: Vec<String>,
    /// One for each entry of the legend.
    pub bars: Vec<usize>,
}

impl Form {
    pub fn show(&self, data: &impl Serialize, report: &Report) -> Result<()> {
        if let Some(path) = &self.html {
            std::fs::write(path, html::page(report))
                .map_err(|cause| anyhow!("cannot write {}: {cause}", path.display()))?;
            output::say(&format!("Wrote {}", path.display()));
        }
        match self.json {
            true => output::print_json(&serde_json::to_string_pretty(data)?),
            false => output::print(&text::write(report)),
        }
    }
}

/// `1,922`.
pub fn grouped(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

/// `1,922 tools`.
pub fn counted(number: usize, noun: &str) -> String {
    let ending = match noun {
        _ if number == 1 => "",
        "search" => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(number))
}

pub fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub fn dollars(amount: f64) -> String {
    if amount < 1.0 { format!("${amount:.3}") } else { format!("${amount:.2}") }
}

pub fn duration(took: std::time::Duration) -> String {
    match took.as_secs_f64() {
        seconds @ ..0.01 => format!("{:.1} ms", seconds * 1000.0),
        seconds @ ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        seconds => format!("{seconds:.1} s"),
    }
}
