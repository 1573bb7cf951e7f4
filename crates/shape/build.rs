//! Copies the most common o200k tokens out of `tiktoken-rs`, for `estimate_tokens`.

use std::{env, error::Error, fs, path::Path};

/// Rarer ones would change an estimate little.
const TOKENS: u16 = 57_000;

fn main() -> Result<(), Box<dyn Error>> {
    let tokenizer = tiktoken_rs::o200k_base()?;
    let mut ranks = Vec::new();
    for rank in 0..TOKENS {
        ranks.push((tokenizer.decode_bytes(&[rank.into()])?, rank.to_le_bytes()));
    }
    let table = toolsift_table::pack(&ranks).ok_or("the tokens do not fit a table")?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("ranks"), table)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
