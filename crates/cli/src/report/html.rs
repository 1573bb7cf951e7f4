//! One page that needs nothing else: no script, font or image.

use toolsift_shape::text::visible;

use super::{Block, Report, Row, Table, dollars};

const STYLE: &str = include_str!("page.css");

pub fn page(report: &Report) -> String {
    let (title, body) = (report.title, String::from_iter(report.blocks.iter().map(block)));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title} · toolsift</title>
<style>
{STYLE}</style>
<main>
<h1>{title}</h1>
{body}<footer>toolsift {}</footer>
</main>
</html>
"#,
        env!("CARGO_PKG_VERSION")
    )
}

fn escaped(text: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")];
    escapes.into_iter().fold(visible(text), |text, (mark, escape)| text.replace(mark, escape))
}

/// What stands between backticks is set as code.
fn prose(text: &str) -> String {
    let set = |(at, part): (usize, &str)| match at % 2 {
        0 => escaped(part),
        _ => format!("<code>{}</code>", escaped(part)),
    };
    text.split('`').enumerate().map(set).collect()
}

fn each<T>(items: impl IntoIterator<Item = T>, write: impl FnMut(T) -> String) -> String {
    items.into_iter().map(write).collect()
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(heading) => format!("<h2>{heading}</h2>\n"),
        Block::Text(text) => format!("<p>{}</p>\n", prose(text)),
        Block::List(items) => {
            format!("<ul>\n{}</ul>\n", each(items, |item| format!("<li>{}</li>\n", prose(item))))
        }
        Block::Code(code) => format!("<pre>{}</pre>\n", escaped(code)),
        Block::Figures(figures) => {
            let figures = each(figures, |(it, caption)| format!("<div><b>{it}</b>{caption}</div>"));
            format!("<div class=\"figures\">{figures}</div>\n")
        }
        Block::Table(it) => table(it),
        Block::Curves(it) => curves(it),
    }
}

fn legend<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let key = |(series, name)| format!("<span><i class=\"s{series}\"></i>{name}</span>");
    format!("<div class=\"legend\">{}</div>\n", each(names.enumerate(), key))
}

fn table(table: &Table) -> String {
    let longest = table.rows.iter().flat_map(|row| &row.bars).max().map_or(1, |it| *it.max(&1));
    let row = |row: &Row| {
        let bars = each(row.bars.iter().enumerate(), |(series, value)| {
            let width = 100.0 * *value as f64 / longest as f64;
            // The smallest amount still shows, and none does not.
            let width = if *value > 0 { width.max(0.4) } else { 0.0 };
            format!("<i class=\"bar s{series}\" style=\"width:{width:.2}%\"></i>")
        });
        let cells = each(row.cells.iter().enumerate(), |(column, cell)| match column {
            0 => format!("<th scope=\"row\">{}{bars}</th>", escaped(cell)),
            _ => format!("<td>{}</td>", escaped(cell)),
        });
        format!("<tr>{cells}</tr>\n")
    };
    format!(
        "<div class=\"table\"><table>\n<thead><tr>{}</tr></thead>\n{}</table></div>\n{}",
        each(&table.head, |cell| format!("<th>{cell}</th>")),
        each(&table.rows, row),
        legend(table.legend.iter().copied()),
    )
}

/// The labels are not part of the drawing, so that they keep their size on a narrow screen.
fn curves(curves: &[(&'static str, Vec<f64>)]) -> String {
    let top = curves.iter().flat_map(|(_, costs)| costs).copied().fold(f64::MIN_POSITIVE, f64::max);
    let turns = curves.first().map_or(1, |(_, costs)| costs.len());
    let lines = each(curves.iter().enumerate(), |(series, (_, costs))| {
        let points = each((1..).zip(costs), |(turn, cost)| {
            let (x, y) = (f64::from(turn) / turns as f64, 1.0 - cost / top);
            format!(" {:.2},{:.2}", 100.0 * x, 100.0 * y)
        });
        format!("<polyline class=\"s{series}\" points=\"0,100{points}\"/>")
    });
    format!(
        "<div class=\"chart\"><div class=\"y\"><span>{}</span><span>{}</span><span>$0</span></div>\
         <svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\" role=\"img\" \
         aria-label=\"Cost so far after each turn\"><path d=\"M0 0H100M0 50H100M0 100H100\"/>{lines}\
         </svg><div class=\"x\"><span>0</span><span>Cost so far, with caching</span>\
         <span>turn {turns}</span></div></div>\n{}",
        dollars(top),
        dollars(top / 2.0),
        legend(curves.iter().map(|(name, _)| *name)),
    )
}
