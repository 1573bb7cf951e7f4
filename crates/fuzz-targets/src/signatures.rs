//! What the model reads: a tool's definition at any budget, and anybody's prose.

use serde_json::Value;
use toolsift_shape::{
    Rendered, Signature, count_tokens,
    text::{clip, first_sentence, one_line, printable, visible_json},
};

pub fn render(text: &str) {
    let Ok(definition) = serde_json::from_str::<Value>(text) else { return };
    let signature = Signature::new("t", &definition);
    let full = signature.full();
    fits(&full, usize::MAX);
    assert!(full.text.len() <= 200 * text.len() + 200, "a signature multiplies its schema");
    // The length chooses the budget, and so the level of detail.
    let budget = text.len() * 7 % (full.tokens + 2);
    let (within, brief) = (signature.within(budget), signature.brief(budget));
    fits(&within, budget);
    fits(&brief, budget);
    assert!(!brief.text.contains('\n'));
    assert!(within.trimmed || within.text == full.text, "a cut is not admitted");

    let json = signature.json().text;
    let (_, schema) = json.split_once('\n').expect("two lines");
    assert_eq!(serde_json::from_str::<Value>(schema).expect("JSON"), definition["inputSchema"]);
}

fn fits(Rendered { text, tokens, .. }: &Rendered, budget: usize) {
    assert_eq!(*tokens, count_tokens(text) + 1);
    assert!(*tokens <= budget || text == "t(…)", "over {budget}: {text}");
    assert!(is_visible(&text.replace('\n', "")), "{text:?}");
    // Only a hit's first line may look like the start of one.
    assert!(text.starts_with("t("));
    assert!(text.lines().skip(1).all(|line| line.starts_with([' ', '}'])), "{text}");
}

fn is_visible(text: &str) -> bool {
    !text.contains(char::is_control) && visible_json(text) == text
}

pub fn prose(text: &str) {
    let tokens = count_tokens(text);
    assert!(tokens >= text.len().div_ceil(128) && tokens <= 2 * text.len(), "{tokens} tokens");
    let line = one_line(text);
    assert!(is_visible(&line) && one_line(&line) == line, "{line:?}");
    assert!(line.starts_with(&first_sentence(text)));
    assert!(!printable(text).contains(|c: char| c.is_control() && !matches!(c, '\n' | '\t')));
    for bytes in [0, 1, text.len() / 3, text.len().saturating_sub(1)] {
        let clipped = clip(text, bytes);
        let kept = clipped.trim_suffix('…');
        assert!(text.starts_with(kept) && kept.len() <= bytes);
    }
    let json = visible_json(&Value::from(text).to_string());
    assert!(is_visible(&json));
    assert_eq!(serde_json::from_str::<String>(&json).expect("JSON"), text);
}
