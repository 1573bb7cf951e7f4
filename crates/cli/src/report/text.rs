use toolsift_shape::text::{clip, one_line};

use super::{Block, Report, Table};
use crate::output::aligned;

const WIDTH: usize = 96;
const LONGEST_NAME: usize = 60;

pub fn write(report: &Report) -> String {
    let blocks = report.blocks.iter().filter_map(|block| {
        Some(match block {
            Block::Heading(heading) => format!("{heading}\n{}\n", "-".repeat(heading.len())),
            Block::Text(text) => wrapped(text, "", "") + "\n",
            Block::List(items) => {
                String::from_iter(items.iter().map(|item| wrapped(item, "- ", "  "))) + "\n"
            }
            Block::Table(it) => table(it) + "\n",
            Block::Code(code) => format!("{code}\n\n"),
            Block::Figures(_) | Block::Curves(_) => return None,
        })
    });
    String::from_iter(blocks).trim_end().to_owned()
}

fn wrapped(text: &str, first: &str, further: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => line.extend([" ", word]),
            Some(_) => lines.push(format!("{further}{word}")),
            None => lines.push(format!("{first}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

fn table(table: &Table) -> String {
    let head = table.head.iter().map(|cell| cell.to_uppercase()).collect();
    let shown = |cell: &String| clip(&one_line(cell), LONGEST_NAME);
    let rows = table.rows.iter().map(|row| row.cells.iter().map(shown).collect());
    let rows: Vec<Vec<String>> = [head].into_iter().chain(rows).collect();
    aligned(&rows, 1).join("\n") + "\n"
}
