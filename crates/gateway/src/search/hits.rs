//! The hits of each query: the likely ones in full, the others a line each.

use std::cell::OnceCell;

use serde_json::Value;
use toolsift_search::{Hit, Ranking};
use toolsift_shape::{
    Rendered, Signature,
    text::{clip, one_line},
};

use super::{
    Answered, Format, SearchRequest,
    page::{Page, cost, fitted},
    passages::{Form, Subject},
};
use crate::{catalog::Entry, snapshot::Snapshot};

/// The most that a one-line hit takes, and the least that is still of use.
pub(super) const LINE_TOKENS: usize = 60;
const SHORTEST_LINE: usize = 25;
/// Kept back for the lines that follow a query's hits.
const CLOSING_LINES: usize = 45;
const INSTRUCTION_TOKENS: usize = 50;

pub(super) struct Step<'a> {
    pub query: &'a str,
    pub ranking: Ranking,
}

struct Shown<'a> {
    snapshot: &'a Snapshot,
    tool: &'a Entry,
    definition: OnceCell<Value>,
    hit: Hit,
    in_full: bool,
}

impl Shown<'_> {
    fn render(&self, form: Form) -> Rendered {
        let catalog = self.snapshot.catalog();
        self.snapshot.derived.passages.get_or(Subject::Tool(self.hit.tool, form), || {
            let saved = catalog.signatures.get().and_then(|saved| saved.get(self.hit.tool, form));
            saved.unwrap_or_else(|| {
                let definition = self.definition.get_or_init(|| catalog.shown(self.tool));
                form.of(&Signature::new(&self.tool.name, definition))
            })
        })
    }
}

pub(super) fn write(page: &mut Page, snapshot: &Snapshot, steps: &[Step], request: &SearchRequest) {
    if steps.iter().any(|step| !step.ranking.is_good_match()) {
        page.footnote(format!("Servers: {}.", snapshot.server_list(page.budget / 2)));
    }
    let mut instructed = Vec::new();
    for (done, step) in steps.iter().enumerate() {
        let kept_for_others = page.left() - page.left() / (steps.len() - done);
        let query = clip(&one_line(step.query), 80);
        let nearest = if step.ranking.hits.is_empty() { "" } else { " Nearest:" };
        match (step.ranking.is_good_match(), steps.len()) {
            (false, 1) => page.line(format!("No good match.{nearest}")),
            (false, _) => page.line(format!("No good match for {query:?}.{nearest}")),
            (true, 1) => {}
            (true, _) => page.line(format!("For {query:?}:")),
        }

        if let Some(product) = step.ranking.absent_product.filter(|_| step.ranking.is_good_match())
        {
            page.footnote(format!("None of these tools mentions {product}."));
        }

        let shown = choose(page, snapshot, step, request);
        let best = shown.first().filter(|best| best.in_full).map(|best| best.tool.server);
        let instructions = best.filter(|server| !instructed.contains(server)).and_then(|server| {
            instructed.push(server);
            let opening = snapshot.derived.passages.get_or(Subject::Instructions(server), || {
                let tokens = INSTRUCTION_TOKENS.min(page.budget / 10);
                Rendered::new(instructions(snapshot, server, tokens).unwrap_or_default(), true)
            });
            (!opening.text.is_empty()).then_some(opening)
        });
        let kept =
            kept_for_others + CLOSING_LINES + instructions.as_ref().map_or(0, |it| it.tokens);
        let (count, trimmed) = write_tools(page, &shown, request.format, kept);
        let (hits, is_good_match) =
            (page.hits[page.hits.len() - count..].to_vec(), step.ranking.is_good_match());
        page.queries.push(Answered { query: step.query.to_owned(), hits, is_good_match });
        // Advice must not take the room of a later query's hits.
        let mut advise = |line: String| {
            if cost(&line) + kept_for_others <= page.left() {
                page.line(line);
            }
        };
        if let Some(name) = trimmed {
            advise(format!("Trimmed. For all of it, search for {name} with format \"json\"."));
        }
        advise(instructions.map(|it| it.text).unwrap_or_default());
        let more = step.ranking.matching.saturating_sub(count);
        if more > 0 && step.ranking.is_good_match() && !is_full_name(snapshot, step) {
            advise(format!("{more} more match: raise `limit`, or name a `server`."));
        }
    }
}

fn is_full_name(snapshot: &Snapshot, step: &Step) -> bool {
    snapshot.catalog().find(step.query.trim()).is_some()
}

fn choose<'a>(
    page: &Page,
    snapshot: &'a Snapshot,
    step: &Step,
    request: &SearchRequest,
) -> Vec<Shown<'a>> {
    let Step { ranking, query } = step;
    let tools = &snapshot.catalog().tools;
    let is_good = ranking.is_good_match();
    let count = request.limit.unwrap_or(ranking.worth_showing());
    let is_wanted =
        |hit: &&Hit| !is_full_name(snapshot, step) || *tools[hit.tool].name == *query.trim();
    let hits = ranking.hits.iter().filter(is_wanted).take(count);
    let shown = hits.map(|hit| {
        let tool = &tools[hit.tool];
        let is_repeated = page.hits.iter().any(|name| *name == *tool.name);
        let is_likely = request.format == Format::Json || ranking.is_leading(hit);
        Shown {
            snapshot,
            tool,
            definition: OnceCell::new(),
            hit: *hit,
            in_full: is_good && is_likely && (hit.exact || !is_repeated),
        }
    });
    shown.collect()
}

/// Returns how many tools fitted, and the first that was due in full and had to be cut.
fn write_tools<'a>(
    page: &mut Page,
    shown: &'a [Shown],
    format: Format,
    kept: usize,
) -> (usize, Option<&'a str>) {
    let room = page.left().saturating_sub(kept);
    let shown = &shown[..shown.len().min((room / SHORTEST_LINE).max(1))];
    // Every hit is sure of its line. The likely ones then grow into what is left, best first.
    let lines_share = if shown.len() > 5 { room } else { room * 2 / 3 };
    let line_tokens = (lines_share / shown.len().max(1)).clamp(SHORTEST_LINE, LINE_TOKENS);
    let mut rendered: Vec<Rendered> =
        shown.iter().map(|tool| tool.render(Form::Brief(line_tokens))).collect();
    let mut trimmed = None;
    for (position, tool) in shown.iter().enumerate().filter(|(_, tool)| tool.in_full) {
        let all: usize = rendered.iter().map(|line| line.tokens).sum();
        let room = room.saturating_sub(all - rendered[position].tokens);
        let whole = tool.render(if format == Format::Json { Form::Json } else { Form::Full });
        if whole.tokens <= room || (format == Format::Json && tool.hit.exact) {
            rendered[position] = whole;
        } else if position == 0 || tool.hit.exact {
            rendered[position] = tool.render(Form::Within(room));
            trimmed = trimmed.or(Some(&*tool.tool.name));
        } else if format == Format::Json {
            trimmed = trimmed.or(Some(&*tool.tool.name));
        }
    }
    let before = page.hits.len();
    for (tool, rendered) in shown.iter().zip(rendered) {
        if rendered.tokens <= page.left() || (format == Format::Json && tool.hit.exact) {
            page.hit(&tool.tool.name, rendered);
        }
    }
    (page.hits.len() - before, trimmed)
}

/// The opening of a server's instructions. Headings say nothing without what they head.
fn instructions(snapshot: &Snapshot, server: usize, tokens: usize) -> Option<String> {
    let server = &snapshot.servers[server];
    let text = server.instructions()?;
    let lines = text[..text.floor_char_boundary(4000)]
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let text = one_line(&lines.collect::<Vec<_>>().join(" "));
    let whole = format!("Server {} says: {text}", server.name);
    let rest = " (rest: empty query with this `server`)";
    match fitted(&whole, tokens) {
        _ if text.is_empty() => None,
        opening if opening == whole => Some(whole),
        _ => Some(fitted(&whole, tokens.saturating_sub(cost(rest))) + rest),
    }
}
