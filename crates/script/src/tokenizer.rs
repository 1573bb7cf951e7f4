//! Exact o200k counts. The vocabulary takes tens of MiB, so a gateway leaves them to a worker.

use tiktoken_rs::CoreBPE;

/// On a very long word or run of spaces, the tokenizer is slow and then panics.
const LONGEST_RUN: usize = 4096;

#[derive(Debug, thiserror::Error)]
#[error("the o200k tokenizer cannot be loaded: {0}")]
pub struct NoTokenizer(String);

pub struct Tokenizer(CoreBPE);

impl Tokenizer {
    pub const NAME: &str = "o200k_base";

    pub fn load() -> Result<Self, NoTokenizer> {
        tiktoken_rs::o200k_base().map(Self).map_err(|cause| NoTokenizer(cause.to_string()))
    }

    /// Exact, but for a token or so wherever 4 KiB pass without the end of an ASCII word.
    pub fn count(&self, text: &str) -> usize {
        let (mut tokens, mut start, mut run, mut previous) = (0, 0, 0, ' ');
        for (at, next) in text.char_indices() {
            if previous.is_ascii_alphanumeric() && next.is_ascii() && !next.is_ascii_alphanumeric()
            {
                run = at;
            } else if at - run >= LONGEST_RUN {
                tokens += self.0.encode_ordinary(&text[start..at]).len();
                (start, run) = (at, at);
            }
            previous = next;
        }
        tokens + self.0.encode_ordinary(&text[start..]).len()
    }
}
