//! Copies the o200k vocabulary out of `tiktoken-rs`, for `count_tokens`.

use std::{env, error::Error, fs, path::Path};

/// All but the special ones.
const TOKENS: u32 = 199_998;

fn main() -> Result<(), Box<dyn Error>> {
    let tokenizer = tiktoken_rs::o200k_base()?;
    let mut ranks = Vec::new();
    for rank in 0..TOKENS {
        ranks.push((tokenizer.decode_bytes(&[rank])?, rank.to_le_bytes()));
    }
    let table = toolsift_table::pack(&ranks).ok_or("the tokens do not fit a table")?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("ranks"), table)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
