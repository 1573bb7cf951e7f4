//! Replies to an empty query.

use toolsift_shape::{
    Rendered, Signature,
    text::{clip, count, one_line},
};

use super::page::{Page, cost};
use crate::snapshot::Snapshot;

const LONGEST_INSTRUCTIONS: usize = 24_000;
/// Kept back for the line that says what did not fit.
const CLOSING_LINE: usize = 30;
/// With less than this for each tool, names alone say more.
const SHORTEST_SIGNATURE: usize = 40;

pub(super) fn servers(page: &mut Page, snapshot: &Snapshot) {
    let listed = snapshot.servers.iter().enumerate().filter(|(_, server)| server.listing.is_some());
    let mut lines = listed.map(|(position, server)| {
        let tools = count(snapshot.catalog().of_server(position).len(), "tool");
        let about = server.description.as_ref().map(|text| clip(&one_line(text), 200));
        format!(
            "{}: {tools}{}",
            server.name,
            about.map(|text| format!(", {text}")).unwrap_or_default()
        )
    });
    while page.left() > 3 * CLOSING_LINE
        && let Some(line) = lines.next()
    {
        page.line(line);
    }
    page.line(match lines.count() {
        0 => "Give a query to search, or a `server` to list its tools.".to_owned(),
        more => format!("And {}. Give a query to search them all.", count(more, "more server")),
    });
}

pub(super) fn server(page: &mut Page, snapshot: &Snapshot, position: usize) {
    let server = &snapshot.servers[position];
    if server.listing.is_none() {
        return;
    }
    let tools = snapshot.catalog().of_server(position);
    page.line(format!("Server {} has {}.", server.name, count(tools.len(), "tool")));
    if let Some(instructions) = &server.instructions() {
        // This is the one place where the model can read them all.
        page.unpaid_line(format!(
            "Its instructions: {}",
            clip(&one_line(instructions), LONGEST_INSTRUCTIONS)
        ));
    }
    for (shown, tool) in tools.iter().enumerate() {
        let room = page.left().saturating_sub(CLOSING_LINE);
        let share = room / (tools.len() - shown);
        let rendered = if share >= SHORTEST_SIGNATURE {
            Signature::new(&tool.name, &snapshot.catalog().shown(tool))
                .brief(share.min(3 * SHORTEST_SIGNATURE))
        } else {
            Rendered { text: tool.name.to_string(), tokens: cost(&tool.name), trimmed: true }
        };
        if rendered.tokens > room {
            return page
                .line(format!("And {} more. Give a query to find them.", tools.len() - shown));
        }
        page.hit(&tool.name, rendered);
    }
}
