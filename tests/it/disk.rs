//! Damaged caches, and disks that take nothing more.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;
use toolsift_testkit::{Client, Era, Home};

use crate::{search::hits, shop};

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(content) => [(path, content)].into(),
        Err(_) => files(&path),
    };
    paths.flat_map(read).collect()
}

/// No file that toolsift writes can take a byte.
fn on_full_disk(home: &Home, arguments: &[&str]) -> Command {
    let usual = home.command(arguments);
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -S -f 0; exec \"$@\"", "sh"]);
    command.arg(usual.get_program()).args(arguments).current_dir(home.path(""));
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

#[test]
fn a_full_disk_degrades_the_gateway_and_loses_nothing() {
    let home = crate::home();
    let catalog = |tools| home.write("s.json", json!({ "tools": tools }).to_string());
    let args = json!(["--catalog", catalog(vec![shop::plain("refund", "")])]);
    let command = json!(home.fixture());
    home.configure(&format!("[servers.s]\ncommand = {command}\nargs = {args}\ntrust = 'pinned'"));
    home.ok(&["call", "s__refund"]);
    catalog(vec![shop::plain("refund", ""), shop::plain("new", "")]);
    let stored = || {
        let mut stored = files(&home.path("state"));
        stored.retain(|path, _| path.extension().is_some_and(|ending| ending == "sqlite"));
        (home.read("config.toml"), stored)
    };
    let before = stored();

    let mut client = Client::start(on_full_disk(&home, &["serve"]), Era::Legacy);
    assert_eq!(hits(&client.search("refund")), ["s__refund"]);
    client.call("s__refund", json!({})).text();
    assert!(client.call("s__new", json!({})).error().contains("withheld"));
    assert!(client.close().success());
    for edit in [&["approve"][..], &["remove", "s"], &["add", "t", "--", "true"]] {
        let output = on_full_disk(&home, edit).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{edit:?} {output:?}");
    }
    assert!(stored() == before);
    home.ok(&["index"]);
    home.ok(&["approve"]);
    home.ok(&["call", "s__new"]);
}

#[test]
fn a_cache_with_a_few_bytes_changed_is_rebuilt() {
    let home = shop::home();
    let expected = home.ok(&["search", "refund"]);
    let damage: [(&[u8], &[u8]); 4] = [
        (b"refund", b"rexund"),
        (b"inputSchema", b"input\xffchema"),
        (b"listed_at", b"listed_xx"),
        (b"segment", b"segmint"),
    ];
    for (from, to) in damage {
        let mut changed = 0;
        for (path, mut content) in files(&home.path("cache")) {
            while let Some(at) = content.windows(from.len()).position(|bytes| bytes == from) {
                content[at..at + to.len()].copy_from_slice(to);
                changed += 1;
            }
            fs::write(path, content).unwrap();
        }
        assert!(changed > 0);
        assert_eq!(home.ok(&["search", "refund"]), expected);
        let starts = home.starts("shop").len();
        assert_eq!(
            (&*home.run(&["search", "refund"]).stderr, home.starts("shop").len()),
            ("", starts)
        );
    }
}

#[test]
fn a_cache_that_was_cut_short_is_rebuilt() {
    let home = shop::home();
    let expected = home.ok(&["search", "refund"]);
    for (path, content) in files(&home.path("cache")) {
        fs::write(path, &content[..content.len() / 2]).unwrap();
    }
    assert_eq!(home.ok(&["search", "refund"]), expected);
    let starts = home.starts("shop").len();
    assert_eq!((&*home.run(&["search", "refund"]).stderr, home.starts("shop").len()), ("", starts));
}

#[test]
fn a_damaged_model_costs_no_search_and_index_discards_it() {
    let home = shop::home();
    let model = ["tokenizer.json", "onnx/model_quantized.onnx"]
        .map(|file| home.write(&format!("cache/models/Xenova--all-MiniLM-L6-v2/{file}"), "junk"));
    assert_eq!(hits(&home.serve().search("refund"))[0], "shop__refund_payment");
    assert!(home.ok(&["status"]).contains("does not work"));
    home.ok(&["index"]);
    assert!(!model.iter().any(|file| file.exists()));
}
