//! What a query or a tool does, told from its verb.

use crate::{terms::Word, vocabulary::families};

/// The families of `data/vocabulary.toml`. Those that only look come first.
pub(crate) const FAMILIES: [&str; 16] = [
    "read", "list", "search", "download", "convert", "validate", "analyze", "create", "update",
    "delete", "send", "run", "stop", "move", "copy", "upload",
];
const LOOKING: u16 = 0b111_1111;

const QUESTION_WORDS: [&str; 14] = [
    "any", "are", "did", "does", "has", "how", "is", "was", "what", "when", "where", "which",
    "who", "why",
];

/// A set of verb families.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Actions(u16);

impl Actions {
    pub fn named(family: &str) -> Self {
        Self(FAMILIES.iter().position(|known| *known == family).map_or(0, |bit| 1 << bit))
    }

    /// The families of the first verb in `words`, and where it stands.
    pub fn of_first_verb(words: &[Word]) -> Option<(Self, usize)> {
        let verbs = (0..words.len()).filter_map(|at| Some((Self::opening(&words[at..])?, at)));
        // In "posts_create" and "failed runs", the word that could be a verb is not one.
        let is_inflected =
            |word: &Word| word.text != word.stem && word.text.ends_with(['s', 'd', 'g']);
        verbs.min_by_key(|(_, at)| is_inflected(&words[*at]))
    }

    /// A question only looks, whatever verbs it mentions.
    pub fn of_query(words: &[Word]) -> Self {
        let verb = Self::of_first_verb(words);
        let opening = &words[..verb.map_or(words.len(), |(_, at)| at + 1)];
        if opening.iter().take(2).any(|word| QUESTION_WORDS.contains(&word.text.as_str())) {
            return Self(0b111);
        }
        verb.map(|(actions, _)| actions).unwrap_or_default()
    }

    pub fn opening(words: &[Word]) -> Option<Self> {
        Some(families(words)?.map(Self::named).fold(Self::default(), Self::and))
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn is_known(self) -> bool {
        self.0 != 0
    }

    pub fn only_looks(self) -> bool {
        self.is_known() && self.0 & !LOOKING == 0
    }

    pub fn only_changes(self) -> bool {
        self.is_known() && self.0 & LOOKING == 0
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        FAMILIES.into_iter().filter(move |family| self.meets(Self::named(family)))
    }
}
