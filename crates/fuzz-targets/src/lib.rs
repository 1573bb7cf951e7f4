//! What must hold of our parsers and renderers for any input. A target panics where it
//! does not.
//!
//! `fuzz/run` drives the targets with libFuzzer, and `cargo test` runs each on its seeds.
//! A module that is private to its crate is compiled here again, from the same file.

mod arguments;
mod config;
mod events;
mod framing;
mod import;
mod mutate;
mod queries;
mod signatures;

pub use mutate::mutate_json;

pub type Target = fn(&[u8]);

/// Each has its seeds in the folder of its name under `fuzz/seeds`.
pub const TARGETS: &[(&str, Target)] = &[
    ("arguments", |bytes| as_text(bytes, arguments::check)),
    ("config", |bytes| as_text(bytes, config::file)),
    ("events", events::read),
    ("framing", |bytes| as_text(bytes, framing::decode)),
    ("import", |bytes| as_text(bytes, import::and_undo)),
    ("queries", |bytes| as_text(bytes, queries::rank)),
    ("signatures", |bytes| as_text(bytes, signatures::render)),
    ("text", |bytes| as_text(bytes, signatures::prose)),
    ("variables", |bytes| as_text(bytes, config::variables)),
];

fn as_text(bytes: &[u8], target: fn(&str)) {
    target(&String::from_utf8_lossy(bytes));
}
