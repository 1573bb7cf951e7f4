use std::{io::Write, process::Stdio};

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{
    home,
    shop::{self, plain},
};

#[test]
fn status_starts_nothing_and_remembers_what_index_found() {
    let home = shop::home();
    home.server("broken", &["--fault", "exit-at-start"]);
    let before = home.ok(&["status"]);
    assert!(home.starts("shop").is_empty());
    let index = home.run(&["index"]);
    assert_eq!((index.code, &index.stdout), (Some(1), &home.ok(&["status"])));
    assert_snapshot!(format!("{before}\n{}", index.stdout), @"
    SERVER  STATE     TOOLS  PROTOCOL  LISTED
    shop    unlisted  -      -         -
    notes   unlisted  -      -         -
    broken  unlisted  -      -         -

    0 tools from 3 servers in [home]/config.toml
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    Run `toolsift index` to list the rest.

    SERVER  STATE   TOOLS  PROTOCOL    LISTED
    shop    ready   6      2025-11-25  just now
    notes   ready   4      2025-11-25  just now
    broken  failed  -      -           -
      it exited with status 3 while starting

    10 tools from 3 servers in [home]/config.toml
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    ");
}

#[test]
fn an_exported_catalogue_is_whole_and_searches_like_the_servers() {
    let home = shop::home();
    home.ok(&["index", "--export", "out"]);
    let tools =
        |name| serde_json::from_str::<Value>(&home.read(name)).unwrap()["tools"].to_string();
    assert_eq!(tools("out/shop.json"), tools("shop.json"));
    let live = home.ok(&["search", "cancel", "order", "--json"]);
    std::fs::remove_file(home.path("config.toml")).unwrap();
    home.write(
        "out/shop.json",
        format!("\u{feff}{}", home.read("out/shop.json").replace('\n', "\r\n")),
    );
    assert_eq!(home.ok(&["search", "cancel order", "--json", "--catalog", "out"]), live);
    assert_eq!(serde_json::from_str::<Value>(&live).unwrap()["hits"][0], "shop__cancelSalesOrder");
}

#[test]
fn call_prints_text_or_the_whole_result_and_fails_with_the_tool() {
    let home = home();
    home.server("s", &[]);
    let result = r#"{"content":[{"type":"text","text":"no"},{"type":"image","data":"AA=="}],"isError":true}"#;
    let arguments = json!({ "result": result }).to_string();
    let output = home.run(&["call", "s__raw", &arguments]);
    assert_eq!((output.code, &*output.stdout), (Some(1), "no\n[image: use --json to get it]\n"));
    assert_eq!(home.run(&["call", "s__raw", &arguments, "--json"]).stdout.trim(), result);
}

#[test]
fn call_reads_arguments_from_stdin() {
    let home = home();
    home.server("s", &[]);
    let mut call = home
        .command(&["call", "s__bytes", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    call.stdin.take().unwrap().write_all("\u{feff}{\"size\": 3}\r\n".as_bytes()).unwrap();
    assert_eq!(call.wait_with_output().unwrap().stdout, b"xxx\n");
}

#[test]
fn the_demo_counts_what_it_shows() {
    let home = home();
    let wordy = |name| plain(name, &"It is a tool with a great deal to say. ".repeat(40));
    home.catalog(
        "everything",
        json!([plain("get-sum", "Adds two numbers."), wordy("a"), wordy("b")]),
    )
    .catalog("filesystem", json!([plain("list_directory", "Lists the files in a directory.")]))
    .catalog("memory", json!([plain("search_nodes", "Searches the knowledge graph.")]));
    let output = home.ok(&["demo", "--config", "config.toml"]);
    let lines: Vec<&str> = output.lines().filter(|line| !line.starts_with('{')).collect();
    assert_snapshot!(lines.join("\n"));
    assert!(!home.ok(&["log"]).contains("get-sum"));
}

#[test]
fn completions_name_the_commands_in_each_shell() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(home().ok(&["completions", shell]).contains("search"), "{shell}");
    }
}
