//! Well-known products, whether or not a server for them is known: `data/products.toml`.

use std::ops::Range;

use toolsift_table::{Table, include_table};

use crate::terms::{Word, squashed};

/// The most words in a name.
const LONGEST_NAME: usize = 4;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Product {
    /// Separated by commas.
    pub names: &'static str,
    pub about: &'static str,
    /// Its name is not also an ordinary word.
    pub is_distinct: bool,
}

/// Under each squashed name, a line each: the file's table, the names, and what it is.
static PRODUCTS: Table = include_table!("products");

fn product(name: &str) -> Option<Product> {
    let (kind, rest) = PRODUCTS.text(name)?.split_once('\n')?;
    let (names, about) = rest.split_once('\n')?;
    Some(Product { names, about, is_distinct: kind == "distinct" })
}

pub(crate) fn is_product(word: &str) -> bool {
    !word.contains('_') && product(&squashed(word)).is_some()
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
pub(crate) fn named_in(words: &[Word]) -> Vec<(Range<usize>, Product)> {
    let mut named: Vec<(Range<usize>, _)> = Vec::new();
    for (run, name) in runs(words) {
        if named.last().is_none_or(|(last, _)| last.end <= run.start) {
            named.extend(product(&name).map(|product| (run, product)));
        }
    }
    named
}
