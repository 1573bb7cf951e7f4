//! The target that `TOOLSIFT_FUZZ` names, under libFuzzer.
#![no_main]

use std::sync::LazyLock;

use toolsift_fuzz_targets::{TARGETS, Target, mutate_json};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("TOOLSIFT_FUZZ").unwrap_or_default();
    TARGETS.iter().find(|(name, _)| *name == wanted).expect("TOOLSIFT_FUZZ names a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    match seed.is_multiple_of(2).then(|| mutate_json(&bytes[..size], seed)).flatten() {
        Some(changed) if changed.len() <= most => {
            bytes[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(bytes, size, most),
    }
});
