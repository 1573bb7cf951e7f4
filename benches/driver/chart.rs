//! The README's chart. Its background is clear and its colours are mid-tones, since an image
//! cannot know whether the page around it is light or dark.

use std::fmt::Write;

use crate::report::{Figure, Report};

/// The title, the table and the measure of each.
const PANELS: [(&str, &str, &str); 4] = [
    ("Added to a call, median", "call, pipes", "added p50"),
    ("Start to first search or schema", "start", "p50"),
    ("Memory while serving", "memory", "resident"),
    ("Calls a second from 1,000 clients (more is better)", "load", "calls a second"),
];
const NOT_PRODUCTS: [&str; 2] = ["direct", "rmcp relay"];

const TEXT: &str = "#757d87";
const OUR_BAR: &str = "#2f81f7";
const THEIR_BAR: &str = "#8c959f";
const PANEL_WIDTH: usize = 400;
const LABEL_WIDTH: usize = 125;
const LONGEST_BAR: f64 = 190.0;
const ROW_HEIGHT: usize = 22;

pub fn draw(report: &Report) -> String {
    let panels = PANELS.map(|(title, table, measure)| {
        let is_shown =
            |it: &&Figure| it.measure == measure && !NOT_PRODUCTS.contains(&&*it.contender);
        (title, Vec::from_iter(report.of(table).filter(is_shown)))
    });
    let panels = Vec::from_iter(panels.iter().filter(|(_, figures)| !figures.is_empty()));
    let (mut body, mut top) = (String::new(), 0);
    for pair in panels.chunks(2) {
        for (column, (title, figures)) in pair.iter().enumerate() {
            let (left, panel) = (column * PANEL_WIDTH, panel(title, figures));
            writeln!(body, "<g transform='translate({left} {top})'>\n{panel}</g>").unwrap();
        }
        top += (pair.iter().map(|(_, figures)| figures.len()).max().unwrap() + 2) * ROW_HEIGHT;
    }
    let width = 2 * PANEL_WIDTH;
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{top}' viewBox='0 0 {width} {top}' \
         font-family='system-ui, sans-serif' font-size='13' fill='{TEXT}' role='img'>\n\
         <title>toolsift and its peers in front of the same servers</title>\n{body}</svg>\n"
    )
}

fn panel(title: &str, figures: &[&Figure]) -> String {
    let largest = figures.iter().map(|figure| figure.value).fold(f64::MIN_POSITIVE, f64::max);
    let mut svg = format!("<text y='16' font-weight='600'>{title}</text>\n");
    for (row, figure) in figures.iter().enumerate() {
        let (top, length) =
            ((row + 1) * ROW_HEIGHT + 6, (LONGEST_BAR * figure.value / largest).max(1.0));
        let (baseline, end) = (top + 11, LABEL_WIDTH as f64 + length + 6.0);
        let name = figure.contender.replace('&', "&amp;").replace('<', "&lt;");
        let (bar, text) =
            if name.starts_with("toolsift") { (OUR_BAR, OUR_BAR) } else { (THEIR_BAR, TEXT) };
        writeln!(
            svg,
            "<text y='{baseline}' fill='{text}'>{name}</text>\
             <rect x='{LABEL_WIDTH}' y='{top}' width='{length:.1}' height='14' rx='2' fill='{bar}'/>\
             <text x='{end:.1}' y='{baseline}' fill='{text}'>{}</text>",
            figure.text()
        )
        .unwrap();
    }
    svg
}
