//! The estimate against the real tokenizer.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use toolsift_shape::estimate_tokens;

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
    fn noise_is_never_underestimated(text in prop_oneof![
        text_of('\0'..='\x7f'),
        text_of("0123456789abcdef".chars()),
        text_of(('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/'])),
        text_of('a'..='z'),
        text_of("  \t\r\n/-=.'sAl1".chars()),
        text_of('\u{4e00}'..='\u{9fff}'),
        text_of(('\u{900}'..='\u{97f}').chain([' '])),
        text_of(('\u{1f600}'..='\u{1f64f}').chain(['\u{200d}', '\u{fe0f}'])),
        vec(any::<char>(), 0..600).prop_map(String::from_iter),
    ]) {
        prop_assert!(estimate_tokens(&text) >= exact_tokens(&text));
    }
}

#[test]
fn real_text_is_overestimated_by_a_bounded_share() {
    for (text, most_percent) in [
        (
            "Lists the open issues of a repository, newest first. It doesn't list pull requests.\n",
            110,
        ),
        (
            "list({ // Lists files.\n path: string\n sortBy?: \"name\"|\"size\" = \"name\"\n})\n",
            110,
        ),
        (r#"{"type":"object","properties":{"id":{"type":"integer","minimum":1}}}"#, 120),
        ("https://example.com/v2/items/7f3a9c1e-52b0?cursor=eyJpZCI6NDJ9&q=a%20b ", 120),
        ("Listet die offenen Vorgänge eines Projekts auf, die neuesten zuerst. ", 150),
        ("Возвращает список открытых задач проекта, начиная с новых. ", 170),
        ("列出仓库中所有未关闭的问题，最新的排在前面。", 170),
        ("リポジトリの未解決の課題を新しい順に一覧表示します。", 170),
        ("परियोजना के खुले मुद्दों की सूची दिखाता है। ", 170),
    ] {
        let text = text.repeat(30);
        let (estimate, exact) = (estimate_tokens(&text), exact_tokens(&text));
        assert!(
            (exact..=exact * most_percent / 100).contains(&estimate),
            "{estimate} for {exact}: {text}"
        );
    }
}

#[test]
fn long_runs_are_not_underestimated() {
    for run in [" ", "\n", "-", "a", "A", "ab", "字", "😀"] {
        let text = run.repeat(2_000);
        assert!(estimate_tokens(&text) >= exact_tokens(&text), "{run:?}");
    }
}
