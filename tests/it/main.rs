//! Tests through the real binary, with fixture servers behind it.
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "tests fail by panicking")]

mod arguments;
mod catalog;
mod commands;
mod config;
mod corpus;
mod dialects;
mod embeddings;
mod http;
mod import;
mod import_access;
mod manage;
mod pins;
#[cfg(unix)]
mod processes;
mod ranking;
mod results;
mod schema;
mod search;
mod shop;
mod tuning;

use toolsift_testkit::Home;

fn home() -> Home {
    Home::new(env!("CARGO_BIN_EXE_toolsift"))
}
