/// A cautious guess at the o200k tokens in `text`. An exact count would need a vocabulary
/// larger than the rest of the gateway.
///
/// It follows how that tokenizer splits text: a word takes the space or mark before it,
/// digits go in threes, and marks in pairs.
pub fn estimate_tokens(text: &str) -> usize {
    let mut tokens = 0.0;
    let mut rest = text.as_bytes();
    while let [first, after @ ..] = rest {
        let run = |belongs: fn(&u8) -> bool| rest.iter().take_while(|byte| belongs(byte)).count();
        let leads = |belongs: fn(&u8) -> bool| after.first().is_some_and(belongs);
        let (length, cost) = if first.is_ascii_alphabetic() {
            let capitals = run(u8::is_ascii_uppercase);
            let lower = rest[capitals..].iter().take_while(|byte| byte.is_ascii_lowercase());
            let length = capitals + lower.count();
            (length, word_cost(&rest[..length], capitals))
        } else if first.is_ascii_digit() {
            let length = run(u8::is_ascii_digit);
            (length, length.div_ceil(3) as f32)
        } else if first.is_ascii_punctuation() {
            let length = run(u8::is_ascii_punctuation);
            let joins_word = length == 1 && leads(u8::is_ascii_alphabetic);
            (length, if joins_word { 0.5 } else { (length as f32 * 0.55).max(1.0) })
        } else if *first == b' ' {
            (
                1,
                if leads(|next| next.is_ascii_graphic() && !next.is_ascii_digit()) {
                    0.0
                } else {
                    1.0
                },
            )
        } else if first.is_ascii() {
            (1, 1.0)
        } else {
            // Two bytes are mostly letters, three CJK and symbols, four emoji.
            let length = (first.leading_ones() as usize).clamp(1, rest.len());
            (length, [1.0, 1.0, 1.0, 1.5, 3.0][length.min(4)])
        };
        tokens += cost;
        rest = &rest[length..];
    }
    tokens.ceil() as usize
}

/// Common words are one token. Long, shouted and unpronounceable ones break up.
fn word_cost(word: &[u8], capitals: usize) -> f32 {
    let is_consonant = |byte: &u8| !b"aeiouy".contains(&byte.to_ascii_lowercase());
    let clusters = word.windows(3).filter(|three| three.iter().all(is_consonant)).count();
    let long =
        word.len().saturating_sub(6) as f32 * 0.1 + word.len().saturating_sub(12) as f32 * 0.4;
    let cost = 1.0 + long + capitals.saturating_sub(1) as f32 * 0.3 + clusters as f32 * 0.4;
    cost.min(word.len() as f32)
}
