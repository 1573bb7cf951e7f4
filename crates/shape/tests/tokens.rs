//! Our count against that of `tiktoken-rs`.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use toolsift_shape::{count_tokens, fits};

fn exact_tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

fn text_of(alphabet: impl IntoIterator<Item = char>) -> BoxedStrategy<String> {
    let alphabet: Vec<char> = alphabet.into_iter().collect();
    vec(select(alphabet), 0..600).prop_map(String::from_iter).boxed()
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_counted_exactly(text in prop_oneof![
        text_of('\0'..='\x7f'),
        text_of("0123456789abcdef".chars()),
        text_of(('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/'])),
        text_of('a'..='z'),
        text_of("  \t\r\n/-=.'sAl1".chars()),
        // One of each class of character, and the letters of contractions.
        text_of("aAǅʰ字\u{301}\u{93e}\u{20dd}1ⅷ½ⓐª \u{a0}\u{85}\r\n/!'sſTre".chars()),
        text_of(('а'..='я').chain('А'..='Д').chain([' '])),
        text_of('\u{4e00}'..='\u{9fff}'),
        text_of(('\u{900}'..='\u{97f}').chain([' '])),
        text_of(('\u{1f600}'..='\u{1f64f}').chain(['\u{200d}', '\u{fe0f}'])),
        vec(any::<char>(), 0..600).prop_map(String::from_iter),
    ]) {
        prop_assert_eq!(count_tokens(&text), exact_tokens(&text));
    }
}

#[test]
fn rare_and_long_tokens_are_known() {
    let o200k = tiktoken_rs::o200k_base_singleton();
    for rank in (0..199_998).rev().step_by(7) {
        let Ok(token) = o200k.decode(&[rank]) else { continue };
        assert_eq!(count_tokens(&token), exact_tokens(&token), "{token:?}");
    }
    let longest = (0..199_998).map(|rank| o200k.decode_bytes(&[rank]).unwrap().len()).max();
    assert_eq!(longest, Some(128));
    assert!(fits(&" ".repeat(128), 1) && !fits(&" ".repeat(256), 1));
}

#[test]
fn a_run_is_counted_exactly_up_to_4_kib_and_nearly_past_it() {
    for run in [" ", "\n", "-", "a", "A", "ab", "字", "😀"] {
        let text = run.repeat(4096 / run.len());
        assert_eq!(count_tokens(&text), exact_tokens(&text), "{run:?}");
        let text = text.repeat(3);
        assert!(count_tokens(&text).abs_diff(exact_tokens(&text)) <= 6, "{run:?}");
    }
}
