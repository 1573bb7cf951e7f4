//! What is kept to save time must change no answer, and nothing runs while nothing happens.

use std::{fs, path::PathBuf};

use serde_json::json;
use toolsift_testkit::{Home, eventually};

use crate::{home, search::hits, shop};

fn signatures(home: &Home) -> Vec<PathBuf> {
    let folders = home.path("cache/index").read_dir().unwrap().flatten();
    let files = folders.flat_map(|folder| folder.path().read_dir().unwrap().flatten());
    let files = files.map(|file| file.path());
    files.filter(|file| file.extension().is_some_and(|ending| ending == "signatures")).collect()
}

#[test]
fn damaged_signatures_change_no_answer_and_are_saved_again() {
    let home = shop::home();
    let expected = home.serve().search("refund");
    home.ok(&["index"]);
    let file = signatures(&home).remove(0);
    let good = fs::read(&file).unwrap();
    let misspelt = Vec::from_iter(good.iter().map(|byte| if *byte == b'(' { b'[' } else { *byte }));
    for damaged in [misspelt, vec![0xff; good.len()], good[..20].to_vec()] {
        fs::write(&file, damaged).unwrap();
        let mut client = home.serve();
        assert_eq!(client.search("refund"), expected);
        eventually("they are whole", || fs::read(&file).is_ok_and(|bytes| bytes == good));
    }
}

#[test]
fn the_signatures_of_earlier_builds_do_not_pile_up() {
    let home = shop::home();
    home.ok(&["index"]);
    let own = signatures(&home).remove(0);
    for build in 0..40 {
        let file = fs::File::create(own.with_file_name(format!("{build}.signatures"))).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    fs::remove_file(&own).unwrap();
    home.ok(&["index"]);
    assert_eq!(signatures(&home).len(), 16);
    assert!(own.exists());
}

#[test]
fn saved_signatures_follow_the_policy() {
    let home = home();
    home.catalog("s", json!([shop::plain("peek", "Looks.")])).ok(&["index"]);
    assert!(!home.ok(&["search", "peek"]).contains("[read-only]"));
    home.configure("[policy]\nread_only = [\"s__peek\"]");
    assert!(home.ok(&["search", "peek"]).contains("[read-only]"));
}

/// Waits until no thread of the process has run for longer than the config was ever polled.
#[cfg(target_os = "linux")]
fn wait_until_asleep(pid: u32) {
    let switches = || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let statuses = threads.flat_map(|thread| fs::read_to_string(thread.path().join("status")));
        let statuses = statuses.collect::<String>();
        String::from_iter(statuses.lines().filter(|line| line.contains("ctxt_switches")))
    };
    eventually("it sleeps", || {
        let before = switches();
        std::thread::sleep(std::time::Duration::from_secs(3));
        switches() == before
    });
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_gateway_sleeps_until_its_config_is_edited_or_replaced() {
    let home = home();
    home.server("a", &[]);
    let only_a = home.read("config.toml");
    home.server("b", &[]).ok(&["index"]);
    let mut client = home.serve();
    client.call("a__process", json!({}));
    client.call("b__process", json!({}));
    let has_stopped = |key| home.events(key, "eof").len() == home.starts(key).len();

    let draft = home.write("draft", only_a);
    wait_until_asleep(client.pid());
    fs::rename(draft, home.path("config.toml")).unwrap();
    eventually("b stops", || has_stopped("b"));
    assert!(!has_stopped("a"));

    wait_until_asleep(client.pid());
    home.write("config.toml", "# None.");
    eventually("a stops", || has_stopped("a"));
}

#[test]
#[ignore = "needs the model"]
fn a_change_to_one_server_embeds_only_its_new_texts() {
    let home = shop::home();
    crate::embeddings::install_model(&home);
    let garage = |description| {
        json!([shop::plain("wash", "Cleans a car."), shop::plain("swap_tyres", description)])
    };
    home.catalog("garage", garage("Fits other wheels.")).ok(&["index"]);
    let config = home.read("config.toml");
    let embedded = || {
        let log = home.run(&["index", "-vv"]).stderr;
        let counts = log.lines().filter_map(|line| line.split_once("texts embedded: "));
        counts.map(|(_, count)| count.parse::<usize>().unwrap()).sum::<usize>()
    };
    assert_eq!(embedded(), 0);
    home.catalog("garage", garage("Mends a flat.")).write("config.toml", config);
    // Its headline and its whole text. That of its name is as it was.
    assert_eq!(embedded(), 2);
    assert_eq!(hits(&home.ok(&["search", "puncture"]))[0], "garage__swap_tyres");
}
