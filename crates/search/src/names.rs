//! Tool names as people and models write them.

use crate::products::is_product;

/// The same for names that differ only in case, or in `-` for `_`.
pub(crate) fn name_key(name: &str) -> String {
    name.to_lowercase().replace(['-', ' '], "_")
}

/// The keys of the tool names that `query` may spell out: all of it if it is one word,
/// and otherwise each word that looks like an identifier and is not one like "GitHub".
pub(crate) fn spelled_names(query: &str) -> Vec<String> {
    let words: Vec<&str> = query
        .split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| !word.is_empty())
        .collect();
    let names =
        words.iter().filter(|word| words.len() == 1 || (is_identifier(word) && !is_product(word)));
    names.map(|name| name_key(name)).collect()
}

pub(crate) fn is_identifier(word: &str) -> bool {
    word.contains(['_', '-', '.', '/'])
        || (word.contains(char::is_lowercase) && word.chars().skip(1).any(char::is_uppercase))
}

/// The positions of up to `count` of `names` that `typed` most resembles, nearest first.
/// Each is a full name and the tool's own, since a guess often leaves out the server.
pub fn near_names<'a>(
    typed: &str,
    names: impl Iterator<Item = (&'a str, &'a str)>,
    count: usize,
) -> Vec<usize> {
    const LONGEST: usize = 200;
    const NEAR_ENOUGH: f64 = 0.5;
    let typed = name_key(&typed.chars().take(LONGEST).collect::<String>());
    let typed_tool = typed.rsplit("__").next().unwrap_or(&typed);
    let similarity =
        |typed: &str, name: &str| strsim::normalized_damerau_levenshtein(typed, &name_key(name));
    let mut near: Vec<(usize, f64)> = names
        .map(|(full, own)| {
            let (full, own) = (similarity(&typed, full), similarity(typed_tool, own));
            full.max(own) * 0.8 + full.min(own) * 0.2
        })
        .enumerate()
        .filter(|(_, similarity)| *similarity >= NEAR_ENOUGH)
        .collect();
    near.sort_by(|a, b| b.1.total_cmp(&a.1));
    near.into_iter().take(count).map(|(position, _)| position).collect()
}
