use crate::{names::spelled_names, terms::terms};

/// Groups of words and phrases that mean the same.
#[derive(Debug, Default)]
pub struct Synonyms {
    groups: Vec<Vec<Vec<String>>>,
}

impl Synonyms {
    pub fn new(entries: &[(String, Vec<String>)]) -> Self {
        let group = |(word, others): &(String, Vec<String>)| {
            let phrases = std::iter::once(word).chain(others).map(|phrase| terms(phrase));
            phrases.filter(|phrase| !phrase.is_empty()).collect()
        };
        Self { groups: entries.iter().map(group).collect() }
    }

    /// The longest known phrase that opens `terms`: its length, and all that means the same.
    fn opening(&self, terms: &[String]) -> Option<(usize, Vec<Vec<String>>)> {
        let phrases = self.groups.iter().flatten();
        let phrase = phrases.filter(|phrase| terms.starts_with(phrase)).max_by_key(|p| p.len())?;
        let groups = self.groups.iter().filter(|group| group.contains(phrase));
        Some((phrase.len(), groups.flatten().cloned().collect()))
    }
}

/// What a search asks for.
#[derive(Debug)]
pub struct Query {
    /// Each thing mentioned, as the wordings that may stand for it.
    pub(crate) concepts: Vec<Vec<Vec<String>>>,
    pub(crate) names: Vec<String>,
}

impl Query {
    pub fn new(text: &str, synonyms: &Synonyms) -> Self {
        let terms = terms(text);
        let mut concepts = Vec::new();
        let mut rest = terms.as_slice();
        while let Some(first) = rest.first() {
            let (length, wordings) =
                synonyms.opening(rest).unwrap_or_else(|| (1, vec![vec![first.clone()]]));
            if !concepts.contains(&wordings) {
                concepts.push(wordings);
            }
            rest = &rest[length..];
        }
        Self { concepts, names: spelled_names(text) }
    }
}
