use std::{fs, panic::catch_unwind, path::Path};

use toolsift_fuzz_targets::TARGETS;

/// The seeds include every input that once failed.
#[test]
fn every_target_holds_for_its_seeds() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut failed = Vec::new();
    for (name, target) in TARGETS {
        let reads_clients = matches!(*name, "config" | "import");
        let clients = reads_clients.then(|| "tests/client-configs".to_owned());
        for folder in clients.into_iter().chain([format!("fuzz/seeds/{name}")]) {
            for seed in fs::read_dir(root.join(folder)).unwrap() {
                let seed = seed.unwrap().path();
                if catch_unwind(|| target(&fs::read(&seed).unwrap())).is_err() {
                    failed.push((name, seed));
                }
            }
        }
    }
    assert!(failed.is_empty(), "{failed:#?}");
}
