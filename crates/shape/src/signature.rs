use serde_json::Value;

use crate::{
    comments::commented,
    count_tokens,
    detail::{CUTS, Detail},
    notation,
    read::read,
    text::{first_sentence, one_line, visible_json},
    tokens::count_up_to,
    types::Schema,
};

/// A tool, ready to be written out for the model. Every form starts with the tool's name,
/// and none of its further lines can be mistaken for another tool.
pub struct Signature<'a> {
    name: &'a str,
    description: &'a str,
    json: &'a Value,
    schema: Schema,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rendered {
    pub text: String,
    /// By [`count_tokens`], with the line break that follows.
    pub tokens: usize,
    /// Whether anything was left out.
    pub trimmed: bool,
}

impl Rendered {
    pub fn new(text: String, trimmed: bool) -> Self {
        Self { tokens: count_tokens(&text) + 1, text, trimmed }
    }
}

impl<'a> Signature<'a> {
    /// `definition` is a tool as its server lists it.
    pub fn new(name: &'a str, definition: &'a Value) -> Self {
        let json = &definition["inputSchema"];
        let mut texts = ["description", "title"].iter().filter_map(|key| definition[key].as_str());
        let description = texts.find(|text| !text.trim().is_empty()).unwrap_or_default();
        Self { name, description, json, schema: read(json) }
    }

    /// Every parameter, type, required mark, enum value, default, bound and description.
    pub fn full(&self) -> Rendered {
        self.within(usize::MAX)
    }

    /// As much of [`Self::full`] as fits `tokens`. The least is `name(…)`, fit or not.
    pub fn within(&self, tokens: usize) -> Rendered {
        self.fit(&one_line(self.description), Detail::FULL, tokens)
    }

    /// One line within `tokens`: parameters, types and a first sentence. The least is
    /// `name(…)`, fit or not.
    pub fn brief(&self, tokens: usize) -> Rendered {
        self.fit(&first_sentence(self.description), Detail::BRIEF, tokens)
    }

    /// The description, and on the next line the JSON Schema as the server sent it.
    pub fn json(&self) -> Rendered {
        let heading = commented(self.name.to_owned(), &one_line(self.description));
        Rendered::new(format!("{heading}\n{}", visible_json(&self.json.to_string())), false)
    }

    fn fit(&self, prose: &str, most: Detail, tokens: usize) -> Rendered {
        let (mut last, mut too_long) = (None, String::new());
        let mut attempt = |detail: Detail| {
            if last.replace(detail) == Some(detail) {
                return None;
            }
            let (text, trimmed) = notation::write(self.name, prose, &self.schema, detail);
            // Most cuts take nothing from most tools.
            if text == too_long {
                return None;
            }
            let Some(tokens) = count_up_to(&text, tokens.checked_sub(1)?) else {
                too_long = text;
                return None;
            };
            Some(Rendered { text, tokens: tokens + 1, trimmed: trimmed || detail.one_line })
        };
        let mut counts = 0..=CUTS.len();
        let Some((count, mut best)) =
            counts.find_map(|count| Some((count, attempt(most.with(&CUTS[..count]))?)))
        else {
            return Rendered::new(format!("{}(…)", self.name), true);
        };
        // The cut that made it fit, such as that of a vast enum, may leave room to undo others.
        let mut cuts = CUTS[..count].to_vec();
        for index in (0..count.saturating_sub(1)).rev() {
            let before = most.with(&cuts);
            let undone = cuts.remove(index);
            if most.with(&cuts) != before {
                match attempt(most.with(&cuts)) {
                    Some(better) => best = better,
                    None => cuts.push(undone),
                }
            }
        }
        best
    }
}
