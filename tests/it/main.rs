//! Tests through the real binary, with fixture servers behind it.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "tests fail by panicking")]

mod arguments;
mod bench;
mod caches;
mod call_log;
mod catalog;
mod commands;
mod config;
mod corpus;
mod dialects;
#[cfg(unix)]
mod disk;
#[cfg(unix)]
mod doctor;
#[cfg(unix)]
mod draining;
mod embeddings;
mod faults;
mod header_marks;
mod hidden_text;
mod http;
mod identities;
mod idioms;
mod import;
mod import_access;
mod import_entries;
mod logins;
mod manage;
mod masks;
#[cfg(target_os = "linux")]
mod moving;
mod observing;
mod offers;
mod oidc;
#[cfg(target_os = "linux")]
mod orphans;
mod passthrough;
mod pins;
mod policy;
#[cfg(unix)]
mod processes;
mod questions;
mod ranking;
#[cfg(unix)]
mod redis;
mod reload;
#[cfg(target_os = "linux")]
mod replicas;
mod results;
mod schema;
mod scopes;
mod scripts;
mod search;
mod secrets;
mod serve_http;
mod shop;
mod sse;
mod stats;
mod stored;
mod team;
mod trace_context;
mod trust;
mod tuning;

use toolsift_testkit::Home;

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_toolsift"))
}
