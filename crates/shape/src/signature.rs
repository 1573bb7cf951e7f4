use serde_json::Value;

use crate::{
    detail::Detail,
    estimate_tokens,
    notation::Notation,
    references::References,
    text::{clip, first_sentence, one_line, visible_json},
};

/// A tool, ready to be written out for the model. Every form starts with the tool's name,
/// and none of its further lines can be mistaken for another tool.
pub struct Signature<'a> {
    name: &'a str,
    description: &'a str,
    schema: &'a Value,
    references: References<'a>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rendered {
    pub text: String,
    /// By [`estimate_tokens`], with the line break that follows.
    pub tokens: usize,
    /// Whether anything was left out.
    pub trimmed: bool,
}

impl Rendered {
    fn new(text: String, trimmed: bool) -> Self {
        Self { tokens: estimate_tokens(&text) + 1, text, trimmed }
    }
}

impl<'a> Signature<'a> {
    /// `definition` is a tool as its server lists it.
    pub fn new(name: &'a str, definition: &'a Value) -> Self {
        let schema = &definition["inputSchema"];
        let mut texts = ["description", "title"].iter().filter_map(|key| definition[key].as_str());
        let description = texts.find(|text| !text.trim().is_empty()).unwrap_or_default();
        Self { name, description, schema, references: References::new(schema) }
    }

    /// Every parameter, type, required mark, enum value, default, bound and description.
    pub fn full(&self) -> Rendered {
        self.render(Detail::FULL, false)
    }

    /// As much of [`Self::full`] as fits `tokens`.
    pub fn within(&self, tokens: usize) -> Rendered {
        self.fit(Detail::FULL, false, tokens)
    }

    /// One line within `tokens`: parameters, types and a first sentence.
    pub fn brief(&self, tokens: usize) -> Rendered {
        self.fit(Detail::BRIEF, true, tokens)
    }

    /// The description, and on the next line the JSON Schema as the server sent it.
    pub fn json(&self) -> Rendered {
        let description = Some(one_line(self.description)).filter(|text| !text.is_empty());
        let schema = visible_json(&self.schema.to_string());
        Rendered::new(format!("{}{}\n{schema}", self.name, comment(description)), false)
    }

    fn fit(&self, most: Detail, brief: bool, tokens: usize) -> Rendered {
        let mut attempts = most.and_less().map(|detail| self.render(detail, brief));
        attempts
            .find(|attempt| attempt.tokens <= tokens)
            .unwrap_or_else(|| Rendered::new(format!("{}(…)", self.name), true))
    }

    fn render(&self, detail: Detail, brief: bool) -> Rendered {
        let mut notation = Notation::new(&self.references, detail, brief);
        let (arguments, definitions) = notation.arguments(self.schema);
        let arguments = if arguments == "{}" { "" } else { &arguments };
        let prose = if brief {
            Some(clip(&first_sentence(self.description), detail.tool_prose))
                .filter(|text| !text.is_empty())
        } else {
            notation.prose(self.description, detail.tool_prose)
        };
        let mut text = format!("{}({arguments}){}", self.name, comment(prose));
        for definition in definitions {
            text.push_str(&format!("\n{definition}").replace('\n', "\n "));
        }
        Rendered::new(text, brief || notation.trimmed)
    }
}

fn comment(prose: Option<String>) -> String {
    prose.map(|prose| format!(" // {prose}")).unwrap_or_default()
}
