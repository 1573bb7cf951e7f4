//! Copies the most common o200k tokens out of `tiktoken-rs`, for `estimate_tokens`.

use std::{env, error::Error, fs, path::Path};

/// As many as fit a hash table of 65,536 slots.
const TOKENS: u32 = 57_000;

fn main() -> Result<(), Box<dyn Error>> {
    let tokenizer = tiktoken_rs::o200k_base()?;
    // In order of rank, each after a byte that gives its length.
    let mut vocabulary = Vec::new();
    for rank in 0..TOKENS {
        let token = tokenizer.decode_bytes(&[rank])?;
        vocabulary.push(u8::try_from(token.len())?);
        vocabulary.extend(token);
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("vocabulary"), vocabulary)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
