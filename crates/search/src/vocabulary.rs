//! What words mean on any server: `data/vocabulary.toml`.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use serde::Deserialize;

use crate::{
    Synonyms,
    actions::Actions,
    phrasebook::data_file,
    synonyms::Phrases,
    terms::{entries, read, stem},
};

/// What a match through each table is worth.
const SAME: f32 = 0.85;
const SUGGESTED: f32 = 0.65;
const VERB_FAMILY: f32 = 0.35;

pub(crate) static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::load);

#[derive(Default, Deserialize)]
struct File {
    opposites: Vec<[String; 2]>,
    actions: BTreeMap<String, String>,
    same: BTreeMap<String, String>,
    suggests: BTreeMap<String, String>,
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    pub synonyms: Synonyms,
    pub verbs: Phrases<Actions>,
    /// By stem.
    pub opposites: HashMap<String, Vec<String>>,
}

impl Vocabulary {
    fn load() -> Self {
        let file: File = data_file("vocabulary.toml");
        let mut vocabulary = Self::default();
        for (word, others) in &file.same {
            let group: Vec<_> = entries(others).chain([word.as_str()]).map(read).collect();
            vocabulary.synonyms.add_group(&group, SAME);
        }
        for (used, asked) in &file.suggests {
            let used = read(used);
            entries(asked)
                .for_each(|asked| vocabulary.synonyms.add(&read(asked), &used, SUGGESTED));
        }
        for (family, verbs) in &file.actions {
            let used = read(family);
            for verb in entries(verbs).chain([family.as_str()]).map(read) {
                vocabulary.verbs.insert(&verb, Actions::named(family));
                if verb != used {
                    vocabulary.synonyms.add(&verb, &used, VERB_FAMILY);
                }
            }
        }
        for [one, other] in file.opposites.iter().map(|pair| pair.each_ref().map(|word| stem(word)))
        {
            vocabulary.opposites.entry(one.clone()).or_default().push(other.clone());
            vocabulary.opposites.entry(other).or_default().push(one);
        }
        vocabulary
    }
}
