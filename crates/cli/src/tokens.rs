//! What tools cost a model, with and without us.

use std::num::NonZero;

use toolsift_gateway::{Gateway, Offered, schema_text};
use toolsift_shape::{count_tokens, text::count};

use crate::output;

pub struct Tokens {
    pub tools: Vec<(Offered, usize)>,
    /// Every listed tool, loaded up front.
    pub direct: usize,
    /// Our own tools and instructions.
    pub ours: usize,
}

impl Tokens {
    pub fn of(gateway: &Gateway) -> Self {
        let tools = gateway.offered();
        let counts = in_parallel(&tools, |tool| count_tokens(&tool.schema_text()));
        let ours = gateway.tools().iter().map(schema_text).collect::<Vec<_>>();
        let ours = ours.into_iter().chain([gateway.instructions()]);
        Self {
            direct: counts.iter().sum(),
            ours: ours.map(|text| count_tokens(&text)).sum(),
            tools: tools.into_iter().zip(counts).collect(),
        }
    }

    /// The account, with what else was `spent` on our side.
    pub fn table(&self, spent: Option<(String, usize)>) -> String {
        let direct = self.direct as i64;
        let saved = direct - (self.ours + spent.as_ref().map_or(0, |(_, tokens)| *tokens)) as i64;
        let mut rows = vec![
            (format!("All {} loaded up front", count(self.tools.len(), "tool")), direct),
            ("toolsift's tools and instructions".to_owned(), self.ours as i64),
        ];
        rows.extend(spent.map(|(label, tokens)| (label, tokens as i64)));
        rows.push((format!("Saved ({}%)", 100 * saved / direct.max(1)), saved));
        let rows = rows.into_iter().map(|(label, tokens)| [label, format!("{tokens:>6}")]);
        format!("Tokens (o200k)\n{}", output::table(&Vec::from_iter(rows)).join("\n"))
    }
}

fn in_parallel<T: Sync>(items: &[T], count: impl Fn(&T) -> usize + Sync) -> Vec<usize> {
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut counts = vec![0; items.len()];
    let share = items.len().div_ceil(threads).max(1);
    std::thread::scope(|scope| {
        for (items, counts) in items.chunks(share).zip(counts.chunks_mut(share)) {
            scope.spawn(|| items.iter().zip(counts).for_each(|(item, it)| *it = count(item)));
        }
    });
    counts
}
