//! Packs the vocabulary, the products and the glossary, so that a start parses none of them.

#[allow(dead_code, reason = "the library uses the rest")]
#[path = "src"]
mod library {
    pub mod synonyms;
    pub mod terms;
}

use std::{
    collections::BTreeMap,
    env,
    error::Error,
    fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use library::{
    synonyms::{Synonyms, Wording, phrase_key},
    terms::{self, entries, read, squashed, stem},
};
use toml_edit::{DocumentMut, Item};

/// What a match through each table of the vocabulary is worth.
const SAME: f32 = 0.85;
const SUGGESTED: f32 = 0.65;
const VERB_FAMILY: f32 = 0.35;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;
type Texts = BTreeMap<String, String>;

/// The library's takes tantivy, which is too much to compile twice.
fn without_accents(word: &str) -> String {
    panic!("{word} is in the vocabulary, which must be ASCII. Use the glossary")
}

fn main() -> Outcome {
    // `include_dir` notices edits to the phrasebook, but not new files.
    println!("cargo::rerun-if-changed=data");
    let mut hasher = DefaultHasher::new();
    digest(Path::new("data"), &mut hasher)?;
    println!("cargo::rustc-env=DATA_DIGEST={:x}", hasher.finish());
    vocabulary()?;
    products()?;
    let file = file("glossary")?;
    let languages = BTreeMap::from_iter(file.iter());
    // Where two languages share a word, the first decides.
    write("glossary", languages.into_values().rev().flat_map(texts))
}

fn vocabulary() -> Outcome {
    let file = file("vocabulary")?;
    let (mut synonyms, mut verbs, mut opposites) = <(Synonyms, Texts, Texts)>::default();
    let list =
        |lists: &mut Texts, key, word: &str| lists.entry(key).or_default().extend([word, ","]);
    for (word, others) in &texts(&file["same"]) {
        synonyms.add_group(&Vec::from_iter(entries(others).chain([&**word]).map(read)), SAME);
    }
    for (used, asked) in &texts(&file["suggests"]) {
        entries(asked).for_each(|asked| synonyms.add(&read(asked), &read(used), SUGGESTED));
    }
    for (family, members) in &texts(&file["actions"]) {
        let used = read(family);
        for verb in entries(members).chain([&**family]).map(read) {
            list(&mut verbs, phrase_key(&verb), family);
            if verb != used {
                synonyms.add(&verb, &used, VERB_FAMILY);
            }
        }
    }
    for pair in file["opposites"].as_array().ok_or("opposites must be a list")? {
        let word = |at| Some(stem(pair.as_array()?.get(at)?.as_str()?));
        let (one, other) = word(0).zip(word(1)).ok_or("opposites must be pairs")?;
        list(&mut opposites, one.clone(), &other);
        list(&mut opposites, other, &one);
    }
    let written = |Wording { terms, worth }: &Wording| format!("{worth} {},", terms.join(" "));
    let wordings = synonyms.0.into_iter();
    write("wordings", wordings.map(|(key, others)| (key, others.iter().map(written).collect())))?;
    write("verbs", verbs)?;
    write("opposites", opposites)
}

fn products() -> Outcome {
    let file = file("products")?;
    let mut products = Texts::new();
    for kind in ["distinct", "ambiguous"] {
        for (names, about) in texts(&file[kind]) {
            let product = format!("{kind}\n{names}\n{about}");
            products.extend(entries(&names).map(|name| (squashed(name), product.clone())));
        }
    }
    write("products", products)
}

fn file(name: &str) -> Outcome<DocumentMut> {
    Ok(fs::read_to_string(format!("data/{name}.toml"))?.parse()?)
}

fn texts(table: &Item) -> Texts {
    let entries = table.as_table().expect("a table").iter();
    entries.map(|(key, text)| (key.into(), text.as_str().expect("text").into())).collect()
}

fn write(name: &str, entries: impl IntoIterator<Item = (String, String)>) -> Outcome {
    let table = toolsift_table::pack(&Vec::from_iter(Texts::from_iter(entries)));
    let table = table.ok_or_else(|| format!("{name} has an entry that is too long"))?;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join(name), table)?)
}

fn digest(path: &Path, hasher: &mut DefaultHasher) -> Outcome {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut paths = Vec::from_iter(path.read_dir()?.flatten().map(|entry| entry.path()));
    paths.sort();
    paths.iter().try_for_each(|path| digest(path, hasher))
}
