//! Has the linker put the code that serving runs in one place. Less of the binary is then
//! resident, and a call touches fewer pages. `benches/layout.py` writes the script.

use std::{env, error::Error, fs, path::Path, process::Command};

const SCRIPT: &str = "crates/cli/layout.ld";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SCRIPT}");
    let script = format!("-T{}", env::current_dir()?.join(SCRIPT).display());
    let is_wanted =
        env::var("PROFILE")? == "release" && env::var("CARGO_CFG_TARGET_OS")? == "linux";
    if is_wanted && lld_reads(&script)? {
        println!("cargo::rustc-link-arg-bins={script}");
    }
    Ok(())
}

/// Only lld will do: GNU ld takes many minutes over the script, and gold and mold cannot read it.
fn lld_reads(script: &str) -> Result<bool, Box<dyn Error>> {
    let (folder, flags) = (env::var("OUT_DIR")?, env::var("CARGO_ENCODED_RUSTFLAGS")?);
    fs::write(Path::new(&folder).join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.arg(Path::new(&folder).join("probe.rs"));
    rustc.args(["--out-dir", &folder, "--target", &env::var("TARGET")?]);
    rustc.args(flags.split_terminator('\x1f'));
    // The option changes nothing, but GNU ld refuses it.
    rustc.args(["-Clink-arg=-Wl,--lto-O2".to_owned(), format!("-Clink-arg={script}")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.output()?.status.success())
}
