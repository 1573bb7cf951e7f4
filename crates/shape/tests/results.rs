//! Real tool results, one `CallToolResult` to a file.

mod expand;

use std::{env, fs, path::Path};

use expand::{exact_tokens, expand, without_empties};
use serde_json::Value;
use toolsift_shape::{compact, count_tokens, fitting, preview};

/// The name and first text of each.
fn samples() -> Vec<(String, String)> {
    let corpus = env::var("TOOLSIFT_CORPUS").expect("TOOLSIFT_CORPUS is not set");
    let files = fs::read_dir(Path::new(&corpus).join("../results")).expect("no results folder");
    let sample = |path: &Path| {
        let result: Value = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        let text = result["content"][0]["text"].as_str()?;
        Some((path.file_stem()?.to_str()?.to_owned(), text.to_owned()))
    };
    let mut samples: Vec<_> = files.filter_map(|file| sample(&file.ok()?.path())).collect();
    samples.sort();
    assert!(!samples.is_empty());
    samples
}

#[test]
#[ignore = "needs results in $TOOLSIFT_CORPUS/../results"]
fn real_results_compact_by_a_median_of_42_percent() {
    let mut savings = Vec::new();
    for (name, text) in samples() {
        let Some(compacted) = compact(&text) else { continue };
        let value: Value = serde_json::from_str(&text).unwrap();
        let minified = value.to_string();
        let [given, least, ours] = [&text, &minified, &compacted].map(|text| exact_tokens(text));
        let saving = 100.0 * (1.0 - ours as f64 / given as f64);
        println!("{name}: {given} tokens, minified {least}, compact {ours}, saving {saving:.1}%");
        assert!(ours <= least && compacted.len() <= minified.len(), "{name}");
        assert_eq!(without_empties(expand(&compacted)), without_empties(value), "{name}");
        savings.push(saving);
    }
    savings.sort_by(f64::total_cmp);
    let median = savings[(savings.len() - 1) / 2];
    println!("median of {}: {median:.1}%", savings.len());
    assert!(median >= 42.0);
}

#[test]
#[ignore = "needs results in $TOOLSIFT_CORPUS/../results"]
fn previews_and_pages_of_real_results_fit_their_budgets() {
    for (name, text) in samples() {
        assert_eq!(count_tokens(&text), exact_tokens(&text), "{name}");
        for budget in [50, 300, 1400] {
            for shown in [&preview(&text, budget), &text[..fitting(&text, budget)]] {
                assert!((1..=budget).contains(&exact_tokens(shown)), "{shown}");
            }
        }
    }
}
