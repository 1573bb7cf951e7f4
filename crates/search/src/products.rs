//! Well-known products, whether or not a server for them is known: `data/products.toml`.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::LazyLock,
};

use serde::Deserialize;

use crate::{
    phrasebook::data_file,
    terms::{Word, entries, squashed},
};

/// The most words in a name.
const LONGEST_NAME: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Product {
    /// Separated by commas.
    pub names: String,
    pub about: String,
    /// Its name is not also an ordinary word.
    pub is_distinct: bool,
}

#[derive(Default, Deserialize)]
struct File {
    distinct: BTreeMap<String, String>,
    ambiguous: BTreeMap<String, String>,
}

static PRODUCTS: LazyLock<HashMap<String, Product>> = LazyLock::new(|| {
    let File { distinct, ambiguous } = data_file("products.toml");
    let mut products = HashMap::new();
    for (table, is_distinct) in [(distinct, true), (ambiguous, false)] {
        for (names, about) in table {
            let product = Product { names, about, is_distinct };
            products.extend(entries(&product.names).map(|name| (squashed(name), product.clone())));
        }
    }
    products
});

pub(crate) fn is_product(word: &str) -> bool {
    !word.contains('_') && PRODUCTS.contains_key(&squashed(word))
}

/// Every run of words that could be a name, squashed. Longer runs come first at each word.
pub(crate) fn runs(words: &[Word]) -> impl Iterator<Item = (Range<usize>, String)> {
    (0..words.len()).flat_map(move |start| {
        (start + 1..=words.len().min(start + LONGEST_NAME)).rev().map(move |end| {
            (start..end, words[start..end].iter().map(|word| word.text.as_str()).collect())
        })
    })
}

/// The products that `words` name, and where.
pub(crate) fn named_in(words: &[Word]) -> Vec<(Range<usize>, &'static Product)> {
    let mut named: Vec<(Range<usize>, _)> = Vec::new();
    for (run, name) in runs(words) {
        if named.last().is_none_or(|(last, _)| last.end <= run.start) {
            named.extend(PRODUCTS.get(&name).map(|product| (run, product)));
        }
    }
    named
}
