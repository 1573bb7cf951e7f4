fn main() {
    // `include_dir` notices edits to the phrasebook, but not new files.
    println!("cargo::rerun-if-changed=data");
}
