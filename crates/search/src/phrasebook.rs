//! How people ask for the tools of well-known servers: `data/phrasebook`, a file a product.
//!
//! A server is recognised by its tools' names, since users call it what they like.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Mutex, PoisonError, Weak},
};

use include_dir::{Dir, include_dir};
use serde::{Deserialize, de::DeserializeOwned};

use crate::terms::{read, squashed, words};

static DATA: Dir = include_dir!("$CARGO_MANIFEST_DIR/data");

/// Letters of shared tool names that identify a server, and that do when it has no others.
const TELLING: usize = 60;
const TELLING_IF_ALL: usize = 15;

/// A test shows that every file parses.
pub(crate) fn data_file<T: DeserializeOwned + Default>(name: &str) -> T {
    DATA.get_file(name).and_then(|file| toml::from_slice(file.contents()).ok()).unwrap_or_default()
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Book {
    pub names: Vec<String>,
    pub about: String,
    common: Vec<String>,
    /// Products within a suite, each with the words that mark its tools' names.
    #[serde(default)]
    parts: BTreeMap<String, Vec<String>>,
    tools: BTreeMap<String, String>,
}

/// What a book says of one tool.
pub(crate) struct Entry<'a> {
    pub phrases: Vec<&'a str>,
    pub is_common: bool,
}

impl Book {
    pub fn entry(&self, tool: &str) -> Entry<'_> {
        let phrases = self.tools.get(tool).into_iter().flat_map(|phrases| phrases.split(';'));
        let is_common = self.common.iter().any(|name| name == tool);
        Entry {
            phrases: phrases.map(str::trim).filter(|phrase| !phrase.is_empty()).collect(),
            is_common,
        }
    }

    pub fn parts_of(&self, tool: &str) -> impl Iterator<Item = &String> {
        let name = read(tool);
        let is_marked = move |mark: &String| {
            let mark = read(mark);
            name.windows(mark.len().max(1))
                .any(|run| run.iter().map(|w| &w.stem).eq(mark.iter().map(|w| &w.stem)))
        };
        self.parts
            .iter()
            .filter(move |(_, marks)| marks.iter().any(&is_marked))
            .map(|(part, _)| part)
    }
}

pub(crate) struct Phrasebook {
    books: Vec<Book>,
    /// Under each key of a tool's name: the book, and the name as it has it.
    tools: HashMap<String, Vec<(usize, String)>>,
}

pub(crate) struct Recognised<'a> {
    pub book: &'a Book,
    /// For each of the server's tools, its name in the book.
    pub tools: Vec<Option<&'a str>>,
}

impl Phrasebook {
    /// It is needed only to build an index, so it is not kept once nobody holds it.
    pub fn shared() -> Arc<Self> {
        static HELD: Mutex<Weak<Phrasebook>> = Mutex::new(Weak::new());
        let mut held = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        let phrasebook = held.upgrade().unwrap_or_else(|| Arc::new(Self::load()));
        *held = Arc::downgrade(&phrasebook);
        phrasebook
    }

    fn load() -> Self {
        let files = DATA.dirs().flat_map(Dir::files);
        let books: Vec<Book> =
            files.map(|file| data_file(&file.path().to_string_lossy())).collect();
        let mut tools = HashMap::<_, Vec<_>>::new();
        for (position, book) in books.iter().enumerate() {
            let names: Vec<&str> = book.tools.keys().map(String::as_str).collect();
            for (name, keys) in names.iter().zip(keys(&names)) {
                keys.into_iter().for_each(|key| {
                    tools.entry(key).or_default().push((position, name.to_string()))
                });
            }
        }
        Self { books, tools }
    }

    /// The book for a server with this name and these tools.
    pub fn recognise(&self, server: &str, tools: &[&str]) -> Option<Recognised<'_>> {
        let mut shared = BTreeMap::<usize, Vec<Option<&str>>>::new();
        for (position, keys) in keys(tools).iter().enumerate() {
            for (book, name) in keys.iter().filter_map(|key| self.tools.get(key)).flatten() {
                let known =
                    &mut shared.entry(*book).or_insert_with(|| vec![None; tools.len()])[position];
                if known.is_none() || name == tools[position] {
                    *known = Some(name);
                }
            }
        }
        let server: Vec<String> =
            crate::products::runs(&read(server)).map(|(_, name)| name).collect();
        let candidates = shared.into_iter().filter_map(|(book, known)| {
            let book = &self.books[book];
            let count = known.iter().flatten().count();
            let letters: usize = known.iter().flatten().map(|name| squashed(name).len()).sum();
            let is_named = book.names.iter().any(|name| server.contains(&squashed(name)));
            let is_it = is_named
                || (2 * count >= tools.len().min(book.tools.len())
                    && 4 * count >= tools.len()
                    && letters >= TELLING)
                || (count == tools.len()
                    && 2 * count >= book.tools.len()
                    && letters >= TELLING_IF_ALL);
            is_it.then_some((
                letters * if is_named { 3 } else { 1 },
                Recognised { book, tools: known },
            ))
        });
        candidates.max_by_key(|(evidence, _)| *evidence).map(|(_, recognised)| recognised)
    }
}

/// For each name, what stays the same across naming styles: its words in any order, with and
/// without a prefix that most of the names have.
fn keys(names: &[&str]) -> Vec<Vec<String>> {
    let lower = |name: &&str| words(name).into_iter().map(str::to_lowercase).collect();
    let names: Vec<Vec<String>> = names.iter().map(lower).collect();
    let mut starting = HashMap::<&[String], usize>::new();
    for name in &names {
        (1..name.len()).for_each(|length| *starting.entry(&name[..length]).or_default() += 1);
    }
    let is_prefix = |words: &[String]| {
        let is_verb = crate::actions::Actions::opening(&read(&words[0])).is_some();
        starting[words] > 1 && 3 * starting[words] > 2 * names.len() && !is_verb
    };
    let keys = names.iter().map(|name| {
        let prefixes = (1..name.len()).take_while(|length| is_prefix(&name[..*length]));
        let sorted = |skipped: usize| {
            let mut words = name[skipped..].to_vec();
            words.sort();
            words.join(" ")
        };
        std::iter::once(0).chain(prefixes).map(sorted).collect()
    });
    keys.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn product(server: &str, tools: &[&str]) -> Option<String> {
        Phrasebook::shared().recognise(server, tools).map(|found| found.book.names[0].clone())
    }

    #[test]
    fn every_data_file_is_sound() {
        for file in DATA.files() {
            toml::from_slice::<BTreeMap<String, toml::Value>>(file.contents()).unwrap();
        }
        for file in DATA.dirs().flat_map(Dir::files) {
            let book: Book = toml::from_slice(file.contents()).unwrap();
            let is_sound = !book.names.is_empty()
                && book.common.iter().all(|name| book.tools.contains_key(name));
            assert!(is_sound, "{:?}", file.path());
        }
    }

    #[test]
    fn a_server_is_known_by_its_tools_in_any_naming_style() {
        let git = [
            "git_status",
            "git_diff_unstaged",
            "git_diff_staged",
            "git_commit",
            "git_add",
            "git_log",
            "git_create_branch",
            "git_checkout",
        ];
        let renamed = [
            "Status",
            "unstagedDiff",
            "stagedDiff",
            "Commit",
            "Add",
            "Log",
            "branchCreate",
            "Checkout",
            "brandNew",
        ];
        for tools in [&git[..], &renamed] {
            assert_eq!(product("vcs", tools).unwrap().to_lowercase(), "git");
        }
    }

    #[test]
    fn generic_names_identify_nothing_unless_the_user_names_the_product() {
        assert_eq!(product("vectors", &["query"]), None);
        assert_eq!(product("crm", &["search", "get_user", "list_projects", "score_lead"]), None);
        assert!(product("prod-postgres", &["query"]).unwrap().starts_with("Postgre"));
    }
}
