//! A reply being written within its budget of tokens.

use toolsift_shape::{Rendered, count_tokens, text::clip};

use super::{Answered, SearchReply};

pub(super) struct Page {
    pub budget: usize,
    spent: usize,
    lines: Vec<String>,
    /// Paid for first, and shown last.
    footer: Vec<String>,
    pub hits: Vec<String>,
    pub queries: Vec<Answered>,
}

/// The tokens that a line takes, with its line break.
pub(super) fn cost(line: &str) -> usize {
    count_tokens(line) + 1
}

/// The opening of `text` that costs at most `tokens`.
pub(super) fn fitted(text: &str, tokens: usize) -> String {
    let sizes =
        std::iter::successors(Some(tokens * 6), |bytes| (*bytes > 0).then(|| bytes * 7 / 8));
    sizes.map(|bytes| clip(text, bytes)).find(|line| cost(line) <= tokens).unwrap_or_default()
}

impl Page {
    pub fn new(budget: usize) -> Self {
        Self {
            budget,
            spent: 0,
            lines: Vec::new(),
            footer: Vec::new(),
            hits: Vec::new(),
            queries: Vec::new(),
        }
    }

    pub fn left(&self) -> usize {
        self.budget.saturating_sub(self.spent)
    }

    /// Adds a line if it fits.
    pub fn line(&mut self, line: String) {
        if self.pay(&line) {
            self.lines.push(line);
        }
    }

    /// Adds a line on top of the budget.
    pub fn unpaid_line(&mut self, line: String) {
        self.lines.push(line);
    }

    pub fn footnote(&mut self, line: String) {
        if self.pay(&line) {
            self.footer.push(line);
        }
    }

    /// Adds a tool, whatever it costs.
    pub fn hit(&mut self, name: &str, rendered: Rendered) {
        self.spent += rendered.tokens;
        self.lines.push(rendered.text);
        self.hits.push(name.to_owned());
    }

    fn pay(&mut self, line: &str) -> bool {
        let cost = cost(line);
        let fits = !line.is_empty() && cost <= self.left();
        self.spent += if fits { cost } else { 0 };
        fits
    }

    pub fn finish(mut self) -> SearchReply {
        self.lines.append(&mut self.footer);
        SearchReply {
            text: self.lines.join("\n"),
            hits: self.hits,
            queries: self.queries,
            explanations: Vec::new(),
        }
    }
}
