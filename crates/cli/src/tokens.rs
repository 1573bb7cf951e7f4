//! What tools cost a model, with and without us.

use anyhow::Result;
use serde_json::{Value, json};
use tiktoken_rs::CoreBPE;
use toolsift_gateway::Gateway;
use toolsift_shape::text::count;

use crate::output;

pub struct Tokens {
    encoding: CoreBPE,
    tools: usize,
    /// Every listed tool, loaded up front.
    pub direct: usize,
    /// Our own tools and instructions.
    pub ours: usize,
}

impl Tokens {
    pub fn of(gateway: &Gateway) -> Result<Self> {
        let mut tokens =
            Self { encoding: tiktoken_rs::o200k_base()?, tools: 0, direct: 0, ours: 0 };
        let files = gateway.exported();
        for tool in files.iter().filter_map(|(_, file)| file["tools"].as_array()).flatten() {
            tokens.tools += 1;
            tokens.direct += tokens.schema(tool);
        }
        tokens.ours = gateway.tools().iter().map(|tool| tokens.schema(tool)).sum::<usize>()
            + tokens.count(&gateway.instructions());
        Ok(tokens)
    }

    pub fn count(&self, text: &str) -> usize {
        self.encoding.encode_ordinary(text).len()
    }

    /// A client shows the model these parts of a tool, and no others.
    fn schema(&self, tool: &Value) -> usize {
        let shown = ["name", "description", "inputSchema"].map(|key| (key, json!(tool[key])));
        self.count(&Value::from_iter(shown).to_string())
    }

    /// The account, with what else was `spent` on our side.
    pub fn table(&self, spent: Option<(String, usize)>) -> String {
        let direct = self.direct as i64;
        let saved = direct - (self.ours + spent.as_ref().map_or(0, |(_, tokens)| *tokens)) as i64;
        let mut rows = vec![
            (format!("All {} loaded up front", count(self.tools, "tool")), direct),
            ("toolsift's tools and instructions".to_owned(), self.ours as i64),
        ];
        rows.extend(spent.map(|(label, tokens)| (label, tokens as i64)));
        rows.push((format!("Saved ({}%)", 100 * saved / direct.max(1)), saved));
        let rows = rows.into_iter().map(|(label, tokens)| [label, format!("{tokens:>6}")]);
        format!("Tokens (o200k)\n{}", output::table(&Vec::from_iter(rows)).join("\n"))
    }
}
