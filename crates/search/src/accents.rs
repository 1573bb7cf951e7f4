use tantivy::tokenizer::{AsciiFoldingFilter, LowerCaser, RawTokenizer, TextAnalyzer};

/// `word` in lower case, and in ASCII as far as it has an equivalent.
pub(crate) fn without_accents(word: &str) -> String {
    let analyzer = TextAnalyzer::builder(RawTokenizer::default()).filter(LowerCaser);
    let mut analyzer = analyzer.filter(AsciiFoldingFilter).build();
    analyzer.token_stream(word).next().map(|token| token.text.clone()).unwrap_or_default()
}
