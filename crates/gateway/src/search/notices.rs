//! Servers that are starting or down, and tools that are withheld, which must not look absent.

use toolsift_shape::text::count;

use super::{
    hits::Step,
    page::{Page, fitted},
};
use crate::{
    snapshot::{ServerEntry, Snapshot},
    tools::list_within,
};

/// How many servers have their reason given in one reply.
const EXPLAINED: usize = 3;

pub(super) fn write(page: &mut Page, snapshot: &Snapshot, steps: &[Step], only: Option<usize>) {
    let tools = &snapshot.catalog().tools;
    let best = steps.iter().filter_map(|step| Some(tools[step.ranking.hits.first()?.tool].server));
    let best: Vec<usize> = best.collect();
    let is_named = |server: &ServerEntry| {
        let name = server.name.to_lowercase();
        steps.iter().any(|step| step.query.to_lowercase().contains(&name))
    };
    // With its tools in the catalogue, a server's trouble matters only if they are wanted.
    let mut concerned: Vec<&ServerEntry> = (snapshot.servers.iter().enumerate())
        .filter(|(position, server)| match only {
            Some(only) => only == *position,
            None => server.listing.is_none() || steps.is_empty() || best.contains(position),
        })
        .map(|(_, server)| &**server)
        .filter(|server| server.is_offered())
        .collect();
    concerned.sort_by_key(|server| (server.listing.is_none(), !is_named(server)));

    page.footnote(
        snapshot.notice.as_ref().map(|notice| fitted(notice, page.budget / 8)).unwrap_or_default(),
    );
    withheld(page, snapshot, only, is_named);
    let share = page.budget / if only.is_some() { 3 } else { 16 };
    let mut starting = concerned.iter().filter(|server| server.is_starting()).peekable();
    if starting.peek().is_some() {
        let names = list_within(starting.map(|server| server.name.as_str()), page.budget / 3);
        page.footnote(format!("Still starting, so not searched: {names}. Search again shortly."));
    }
    let mut down = concerned.iter().filter_map(|server| Some((&server.name, server.trouble()?)));
    for (name, reason) in down.by_ref().take(EXPLAINED) {
        page.footnote(fitted(&format!("Server {name} is unavailable: {reason}"), share.max(30)));
    }
    let mut others = down.map(|(name, _)| name.as_str()).peekable();
    if others.peek().is_some() {
        let names = list_within(others, page.budget / 6);
        page.footnote(format!("Also unavailable: {names}. Pass one as `server` to see why."));
    }
}

/// It gives no names: those of new tools are unapproved text too.
fn withheld(
    page: &mut Page,
    snapshot: &Snapshot,
    only: Option<usize>,
    is_named: impl Fn(&ServerEntry) -> bool,
) {
    let servers = snapshot.servers.iter().enumerate();
    let concerned = servers.filter(|(position, _)| only.is_none_or(|only| only == *position));
    let notices = concerned.filter_map(|(position, server)| {
        let tools = snapshot.catalog().withheld.iter().filter(|it| it.server == position).count();
        let has_instructions = server.listing.as_ref()?.instructions.is_some();
        let what = match (tools, has_instructions && server.withholds(None)) {
            (0, false) => return None,
            (0, true) => "the instructions".to_owned(),
            (_, false) => count(tools, "tool"),
            (_, true) => format!("{} and the instructions", count(tools, "tool")),
        };
        let notice = format!("Withheld: {what} of {}: {}.", server.name, server.why_withheld());
        Some((!is_named(server), notice))
    });
    let mut notices: Vec<_> = notices.collect();
    notices.sort();
    for (_, notice) in notices.iter().take(EXPLAINED) {
        page.footnote(fitted(notice, (page.budget / 12).max(50)));
    }
}
