//! Starting, searching, and what that leaves in memory.

use std::{
    thread::sleep,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use toolsift_testkit::records;

use super::{
    Run,
    calls::{SMALL, checked_call},
};
use crate::{
    client::{Client, Transport},
    contender::Contender,
    stage::Query,
    turns::Turns,
};

struct Searcher<'a> {
    contender: &'a Contender,
    client: Client,
    found: usize,
}

impl<'a> Searcher<'a> {
    /// Lists the tools too, as any client does.
    fn start(contender: &'a Contender) -> Self {
        let mut client = Client::start(contender, Transport::Pipes);
        client.request("tools/list", json!({}));
        Self { contender, client, found: 0 }
    }

    fn search(&mut self, query: &Query) -> Duration {
        let (time, text) = self.client.call(self.contender.search(query));
        self.found += usize::from(text.contains(query.answer().1));
        if !self.contender.times_itself {
            return time;
        }
        let reply: Value = serde_json::from_str(&text).unwrap();
        Duration::from_nanos(reply["nanoseconds"].as_u64().unwrap())
    }
}

/// A search may start to load a model, so there is a pause after the first.
fn warm<'a>(contenders: &'a [Contender], query: &Query, pause: Duration) -> Vec<Searcher<'a>> {
    let mut searchers: Vec<Searcher> = contenders.iter().map(Searcher::start).collect();
    for searcher in &mut searchers {
        searcher.search(query);
        searcher.found = 0;
    }
    sleep(pause);
    searchers
}

impl Run<'_> {
    pub fn start(&mut self, table: &str) {
        let query = &self.stage.queries[0];
        let mut runners: Vec<_> = self.contenders.iter().map(|contender| (contender, 0)).collect();
        let turns =
            Turns { rounds: self.options.amount(20), burst: 1, budget: self.options.pause(5) };
        let times = turns.take(&mut runners, |(contender, servers), _| {
            let started = Instant::now();
            let mut searcher = Searcher::start(contender);
            searcher.search(query);
            let time = started.elapsed();
            assert_eq!(searcher.found, 1, "{} did not find {:?}", contender.name, query.query);
            *servers = searcher.client.process.usage().servers.max(*servers);
            drop(searcher);
            // Its servers end after it.
            sleep(Duration::from_millis(50));
            time
        });
        for ((contender, servers), times) in runners.iter().zip(&times) {
            self.report.row(table, &contender.name).times(times).add(
                "servers started",
                *servers as f64,
                "",
            );
        }
        self.report.print(table);
    }

    pub fn search(&mut self, table: &str) {
        let queries = &self.stage.queries;
        let mut searchers = warm(&self.contenders, &queries[0], self.options.pause(2));
        // No query is asked twice, so no cache of replies can help.
        let rounds = self.options.amount((queries.len() - 1) / 5);
        let turns = Turns { rounds, burst: 5, budget: self.options.pause(7) };
        let times =
            turns.take(&mut searchers, |searcher, taken| searcher.search(&queries[taken + 1]));
        for (Searcher { contender, found, .. }, times) in searchers.iter().zip(&times) {
            assert!(*found > 0, "{} found nothing", contender.name);
            let share = 100.0 * *found as f64 / times.count() as f64;
            self.report.row(table, &contender.name).times(times).add("found", share, "%");
        }
        self.report.print(table);
    }

    pub fn memory(&mut self, table: &str) {
        let (queries, expected) = (&self.stage.queries, records(SMALL));
        let mut searchers = warm(&self.contenders, &queries[0], self.options.pause(1));
        let turns =
            Turns { rounds: self.options.amount(200), burst: 1, budget: self.options.pause(3) };
        turns.take(&mut searchers, |searcher, taken| {
            searcher.search(&queries[taken])
                + checked_call(searcher.contender, &mut searcher.client, &expected)
        });
        let usage = || Vec::from_iter(searchers.iter().map(|it| it.client.process.usage()));
        let serving = usage();
        sleep(self.options.pause(2));
        let (before, idle) = (usage(), self.options.pause(5));
        sleep(idle);
        for (index, after) in usage().iter().enumerate() {
            let used = after.processor.saturating_sub(before[index].processor);
            self.report
                .row(table, &searchers[index].contender.name)
                .add("resident", serving[index].resident_mib, "MiB")
                .add("idle processor", used.as_secs_f64() * 1e6 / idle.as_secs_f64(), "µs/s")
                .add("servers running", after.servers as f64, "");
        }
        self.report.print(table);
    }
}
