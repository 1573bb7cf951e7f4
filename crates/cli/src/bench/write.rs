//! The receipt, as a person reads it.

use super::{
    Priced, Receipt, Replies,
    session::{Caching, QUERY_TOKENS},
};
use crate::report::{Block, Report, Row, Table, counted, dollars, grouped, percent};

impl Receipt {
    pub fn report(&self) -> Report {
        let share = percent(self.tokens, self.session.context);
        let mut blocks = vec![
            Block::Figures(vec![
                (grouped(self.tokens), "tokens of schemas"),
                (share.clone(), "of the context window"),
                (grouped(self.toolsift.setup.up_front), "up front with toolsift"),
                (grouped(self.search_replies.mean), "for each search"),
            ]),
            Block::Text(format!(
                "The schemas of {} from {} take {} tokens, {share} of a {}-token context window. \
                 Counted with {}; other models' counts differ.",
                counted(self.tools, "tool"),
                counted(self.servers.len(), "server"),
                grouped(self.tokens),
                grouped(self.session.context),
                self.tokenizer,
            )),
        ];
        let doubts = [
            ("Not listed, so not counted", &self.not_counted),
            ("Down, so counted as last listed", &self.from_last_listing),
        ];
        for (doubt, servers) in doubts.into_iter().filter(|(_, servers)| !servers.is_empty()) {
            let names = servers.join(", ");
            blocks.push(Block::Text(format!("{doubt}: {names}. `toolsift doctor` says why.")));
        }
        let curve = |(name, it): (_, &Priced)| (name, self.session.costs(it.setup, Caching::On));
        blocks.extend([
            Block::Heading("What a session costs"),
            Block::Table(self.costs()),
            Block::List(self.verdicts()),
            Block::Curves(self.setups().map(curve).into()),
            Block::Heading("Servers"),
            Block::Table(self.servers()),
            Block::Heading("Heaviest tools"),
            Block::Table(self.heaviest()),
            Block::Heading("Assumptions"),
            Block::List(self.assumptions()),
        ]);
        Report { title: "What your tools cost", blocks }
    }

    fn setups(&self) -> [(&'static str, &Priced); 3] {
        [
            ("Every schema loaded", &self.direct),
            ("toolsift", &self.toolsift),
            ("Names listed, schemas deferred", &self.deferred),
        ]
    }

    fn costs(&self) -> Table {
        let row = |(name, Priced { setup, dollars: cost }): (&str, &Priced)| Row {
            cells: vec![
                name.to_owned(),
                grouped(setup.up_front),
                setup.per_search.map_or("-".to_owned(), grouped),
                dollars(cost.cached),
                dollars(cost.uncached),
            ],
            bars: vec![setup.up_front],
        };
        Table {
            head: vec!["Setup", "Tokens up front", "Per search", "Cached", "Uncached"],
            rows: self.setups().map(row).into(),
            legend: &["Tokens up front"],
        }
    }

    fn verdicts(&self) -> Vec<String> {
        let ours = &self.toolsift.dollars;
        let against = |other: &Priced| {
            let change = |ours: f64, theirs: f64| {
                let way = if ours < theirs { "less" } else { "more" };
                format!("{:.1}% {way}", 100.0 * (ours / theirs - 1.0).abs())
            };
            format!(
                "{} with prompt caching, and {} without",
                change(ours.cached, other.dollars.cached),
                change(ours.uncached, other.dollars.uncached)
            )
        };
        let gains_uncached = ours.uncached < self.direct.dollars.uncached;
        let too_small = self.too_small_to_gain.then(|| {
            let condition = if gains_uncached { " where prompts are cached" } else { "" };
            format!(
                "This config is too small to gain{condition}: loading its schemas costs less \
                 than searching them. `serve --passthrough` lists them all."
            )
        });
        let too_large = (self.tokens > self.session.context).then(|| {
            "These schemas do not fit the window, so nobody could pay to load them all.".to_owned()
        });
        let comparisons = [
            format!("Against loading every schema, toolsift costs {}.", against(&self.direct)),
            format!("Against a client that defers schemas, it costs {}.", against(&self.deferred)),
            format!(
                "It breaks even at {} tokens of schemas with caching, and at {} without.",
                grouped(self.break_even.cached),
                grouped(self.break_even.uncached)
            ),
        ];
        too_small.into_iter().chain(comparisons).chain(too_large).collect()
    }

    fn servers(&self) -> Table {
        let rows = self.servers.iter().map(|server| Row {
            cells: vec![
                server.name.clone(),
                grouped(server.tools),
                grouped(server.tokens),
                percent(server.tokens, self.session.context),
            ],
            bars: vec![server.tokens],
        });
        let head = vec!["Server", "Tools", "Tokens", "Of window"];
        Table { head, rows: rows.collect(), legend: &["Tokens"] }
    }

    fn heaviest(&self) -> Table {
        let rows = self.heaviest_tools.iter().map(|tool| Row {
            cells: vec![tool.name.clone(), grouped(tool.tokens), percent(tool.tokens, self.tokens)],
            bars: vec![tool.tokens],
        });
        Table { head: vec!["Tool", "Tokens", "Of all"], rows: rows.collect(), legend: &["Tokens"] }
    }

    fn assumptions(&self) -> Vec<String> {
        let (session, Replies { queries, are_own_queries, mean, largest }) =
            (&self.session, &self.search_replies);
        let source = match are_own_queries {
            true => "with your queries",
            false => "each made of the words in a tool's name (`--queries` takes your own)",
        };
        vec![
            "A tool counts as its name, description and input schema in minified JSON. Up front, \
             toolsift has its own tools, its instructions and any pinned tools."
                .to_owned(),
            format!(
                "A search reply takes {} tokens on average and {} at most, measured on this \
                 catalogue by {} by keywords, {source}.",
                grouped(*mean),
                grouped(*largest),
                counted(*queries, "search"),
            ),
            format!(
                "The session has {} and {}. It starts from a prompt of {} tokens, and each turn \
                 adds {}. A search is one more request with {QUERY_TOKENS} tokens of output, and \
                 its reply stays in the context. A search that misses is one of these.",
                counted(session.turns, "turn"),
                counted(session.searches, "search"),
                grouped(session.prompt_tokens),
                grouped(session.turn_tokens),
            ),
            format!(
                "A million tokens cost ${} as input and ${} as output. The cache starts empty and \
                 never expires; writing to it costs {} times the input price, and reading {} times.",
                session.price,
                (session.output_price() * 1e6).round() / 1e6,
                session.cache_write,
                session.cache_read,
            ),
            "The client that defers is taken at its best: it lists only names, its search tool is \
             free, and each search loads just one schema of average size."
                .to_owned(),
            "Results and the model's other output are taken to be the same in every setup, and \
             that output is not priced. `toolsift stats` shows what shaping results saved."
                .to_owned(),
        ]
    }
}
