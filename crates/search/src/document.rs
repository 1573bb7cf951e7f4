//! From a server's tools to the text that is searched.

use serde_json::Value;

use crate::{
    actions::Actions,
    glossary::in_english,
    phrasebook::{Book, Entry, Phrasebook},
    products::named_in,
    terms::{entries, read, squashed, words},
};

/// How much of a description is searched. Past this come manuals, not summaries.
const SEARCHED_BYTES: usize = 6 << 10;
const SUMMARY_BYTES: usize = 240;
const EMBEDDED_BYTES: usize = 600;
const EMBEDDED_OPERATIONS: usize = 12;
const MOST_CHOICES: usize = 40;
/// Parameters that choose what a tool does, so that their values are as good as names.
const ACTION_PARAMETERS: [&str; 6] = ["action", "command", "method", "mode", "op", "operation"];

pub struct Server<'a> {
    pub name: &'a str,
    /// The user's.
    pub description: &'a str,
    pub tools: Vec<Tool<'a>>,
}

pub struct Tool<'a> {
    /// The name that the model calls it by.
    pub full_name: &'a str,
    /// As its server lists it.
    pub definition: Value,
    /// The user's.
    pub phrases: &'a [String],
}

/// The searchable text of one tool.
#[derive(Debug, Clone, Default)]
pub struct Document {
    pub(crate) full_name: String,
    pub(crate) name: String,
    /// What the server and its product are called, the best name first.
    pub(crate) products: Vec<String>,
    /// What kind of thing the server is.
    pub(crate) about: String,
    pub(crate) summary: String,
    pub(crate) details: String,
    pub(crate) parameters: String,
    /// The values of a parameter such as `action`.
    pub(crate) operations: Vec<String>,
    pub(crate) phrases: Vec<String>,
    pub(crate) actions: Actions,
    pub(crate) is_in_book: bool,
    pub(crate) is_common: bool,
    pub(crate) is_deprecated: bool,
}

impl Document {
    /// The documents of all servers, in order. With a server comes whether the phrasebook
    /// may be used for it.
    pub fn of_servers<'a>(servers: impl Iterator<Item = (Server<'a>, bool)>) -> Vec<Self> {
        let phrasebook = Phrasebook::shared();
        servers
            .flat_map(|(server, uses_book)| server.documents(uses_book.then_some(&phrasebook)))
            .collect()
    }

    pub fn has_phrases(&self) -> bool {
        !self.phrases.is_empty()
    }

    /// What to embed: a headline, the whole, the name, and then each phrase.
    pub fn texts(&self) -> Vec<String> {
        let product = self.products.first().map(|name| words(name).join(" ")).unwrap_or_default();
        let name = words(&self.name).join(" ");
        let headline = format!("{name}: {}", self.summary);
        let whole = format!("{product} {headline} {} {}", self.details, self.parameters);
        let whole = &whole[..whole.floor_char_boundary(EMBEDDED_BYTES)];
        let operations = self
            .operations
            .iter()
            .take(EMBEDDED_OPERATIONS)
            .map(|value| format!("{} {name}", words(value).join(" ")));
        let texts = [headline.clone(), whole.to_owned(), format!("{product} {name}")].into_iter();
        texts
            .chain(self.phrases.iter().cloned())
            .chain(operations)
            .map(|text| in_english(&text))
            .collect()
    }
}

impl Server<'_> {
    fn documents(&self, phrasebook: Option<&Phrasebook>) -> Vec<Document> {
        let names: Vec<&str> =
            self.tools.iter().map(|tool| text(&tool.definition["name"])).collect();
        let recognised = phrasebook.and_then(|phrasebook| phrasebook.recognise(self.name, &names));
        let book = recognised.as_ref().map(|recognised| recognised.book);
        let (products, about, book_names_it) = self.identity(book);
        let documents = self.tools.iter().enumerate().map(|(position, tool)| {
            let known = recognised
                .as_ref()
                .and_then(|found| Some(found.book.entry(found.tools[position]?)));
            let parts = book
                .filter(|_| book_names_it)
                .into_iter()
                .flat_map(|book| book.parts_of(names[position]));
            Document {
                products: parts.chain(&products).cloned().collect(),
                about: about.clone(),
                ..tool.document(known)
            }
        });
        documents.collect()
    }

    /// Its names, what it is, and whether those are the book's. A product may copy another's
    /// tools, as Gitea does GitHub's, so a name that the user gave it comes first.
    fn identity(&self, book: Option<&Book>) -> (Vec<String>, String, bool) {
        let named = named_in(&read(self.name));
        let aliases = || named.iter().flat_map(|(_, product)| entries(product.names));
        let agrees = |book: &&Book| {
            let is_alias = |name: &String| {
                aliases().any(|alias| {
                    squashed(alias).contains(&squashed(name))
                        || squashed(name).contains(&squashed(alias))
                })
            };
            named.iter().all(|(_, product)| !product.is_distinct)
                || book.names.iter().chain([&book.about]).any(is_alias)
        };
        let book = book.filter(agrees);
        let mut names: Vec<String> = book.into_iter().flat_map(|book| book.names.clone()).collect();
        names.extend(std::iter::once(self.name).chain(aliases()).map(String::from));
        let about = match book {
            Some(book) => book.about.clone(),
            None => named.iter().map(|(_, product)| product.about).collect::<Vec<_>>().join(", "),
        };
        (names, format!("{} {about}", self.description), book.is_some())
    }
}

impl Tool<'_> {
    fn document(&self, known: Option<Entry>) -> Document {
        let name = text(&self.definition["name"]);
        let description = text(&self.definition["description"]).trim();
        let description = &description[..description.floor_char_boundary(SEARCHED_BYTES)];
        let (summary, details) = description.split_at(summary_end(description));
        let title = self.definition["title"]
            .as_str()
            .unwrap_or(text(&self.definition["annotations"]["title"]));
        let title = if squashed(title) == squashed(name) { "" } else { title };

        let (mut parameters, mut operations) = (String::new(), Vec::new());
        for (name, schema) in
            self.definition["inputSchema"]["properties"].as_object().into_iter().flatten()
        {
            let choices = choices(schema);
            if words(name)
                .last()
                .is_some_and(|word| ACTION_PARAMETERS.contains(&&*word.to_lowercase()))
            {
                operations.extend(choices.iter().map(|choice| choice.to_string()));
            }
            parameters.extend([
                name,
                " ",
                text(&schema["description"]),
                " ",
                &choices.join(" "),
                "\n",
            ]);
        }
        parameters.truncate(parameters.floor_char_boundary(SEARCHED_BYTES));

        let verb = |text: &str| Actions::of_first_verb(&read(text)).map(|(actions, _)| actions);
        let actions = verb(name).or_else(|| Actions::opening(&read(&in_english(summary))));
        let actions = operations
            .iter()
            .filter_map(|value| verb(value))
            .fold(actions.unwrap_or_default(), Actions::and);
        let phrases =
            known.iter().flat_map(|entry| &entry.phrases).map(|phrase| phrase.to_string());
        Document {
            full_name: self.full_name.to_owned(),
            name: name.to_owned(),
            summary: summary.to_owned(),
            details: format!("{title} {details}").trim().to_owned(),
            parameters,
            operations,
            phrases: self.phrases.iter().cloned().chain(phrases).collect(),
            actions,
            is_in_book: known.is_some(),
            is_common: known.is_some_and(|entry| entry.is_common),
            is_deprecated: summary.to_lowercase().contains("deprecated"),
            ..Document::default()
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The texts that a parameter may be, also where it is a list or may be null.
fn choices(schema: &Value) -> Vec<&str> {
    let forms = schema["anyOf"].as_array().into_iter().flatten().chain([schema, &schema["items"]]);
    let values = forms
        .flat_map(|form| form["enum"].as_array().into_iter().flatten().chain(form.get("const")));
    values.filter_map(Value::as_str).take(MOST_CHOICES).collect()
}

/// Where the first sentence ends, unless it is only a label.
fn summary_end(description: &str) -> usize {
    const SHORTEST: usize = 24;
    let ends = [". ", ".\n", "\n\n", "。"].into_iter().filter_map(|mark| {
        description.match_indices(mark).map(|(at, _)| at + mark.len()).find(|end| *end >= SHORTEST)
    });
    let longest = description.ceil_char_boundary(SUMMARY_BYTES);
    let longest = description[longest..]
        .find(|c: char| !c.is_ascii_alphanumeric())
        .map_or(description.len(), |rest| longest + rest);
    ends.fold(longest, usize::min)
}
