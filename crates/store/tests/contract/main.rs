//! What must hold of every implementation of the store. Each `open` is another gateway.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::{
    collections::HashMap,
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use toolsift_config::{Paths, StoreSettings};
use toolsift_store::{
    Approved, Document, Event, Failure, Kind, Listing, Retention, Seek, Store, Tokens, Tool,
};

type Open<'a> = &'a (dyn Fn() -> Store + Sync);

const KEEP: Retention = Retention { age: Duration::MAX, bytes: 30 };

fn open(folder: &Path, settings: Option<&StoreSettings>) -> Store {
    let (config_file, cache_dir, state_dir) = (folder.into(), folder.into(), folder.into());
    Store::open(settings, &Paths { config_file, cache_dir, state_dir }).unwrap()
}

macro_rules! contract {
    ($($clause:ident),* $(,)?) => {
        mod sqlite {$(
            #[test]
            fn $clause() {
                let folder = tempfile::tempdir().unwrap();
                super::$clause(&|| super::open(folder.path(), None));
            }
        )*}

        #[cfg(unix)]
        mod on_redis {$(
            #[test]
            #[ignore = "needs redis-server"]
            fn $clause() {
                super::redis::with(super::$clause);
            }
        )*}
    };
}

contract!(
    a_listing_replaces_the_last_one_and_clears_the_failure,
    readers_never_see_half_a_listing,
    vectors_belong_to_their_model,
    of_two_writers_that_read_the_same_approval_one_wins,
    the_oldest_results_make_room_and_old_ones_expire,
    gateways_agree_on_masks,
    the_log_keeps_every_field_and_reads_both_ways,
    the_oldest_events_go_when_the_log_is_full,
);

fn listing(names: &[&str]) -> Listing {
    let tools = names.iter().map(|name| Tool { name: name.to_string(), definition: "{}".into() });
    let listing =
        Listing::new(tools.collect(), "2025-11-25".into(), Some("é".into()), vec!["a\nb".into()]);
    let seconds = UNIX_EPOCH.elapsed().unwrap().as_secs();
    Listing { offers: "[]".into(), listed_at: UNIX_EPOCH + Duration::from_secs(seconds), ..listing }
}

fn a_listing_replaces_the_last_one_and_clears_the_failure(open: Open) {
    let [one, other] = [open(), open()].map(|store| store.listings().unwrap());
    assert!(other.listing("s").unwrap().is_none() && other.version("s").unwrap().is_none());
    one.save_listing("s", &listing(&["a", "b"])).unwrap();
    one.save_failure("s", &Failure::now("down".into())).unwrap();
    assert_eq!(other.failure("s").unwrap().unwrap().reason, "down");
    assert_eq!(other.listing("s").unwrap().unwrap().tools.len(), 2);

    let newer = listing(&["c"]);
    one.save_listing("s", &newer).unwrap();
    assert_eq!(format!("{:?}", other.listing("s").unwrap().unwrap()), format!("{newer:?}"));
    assert_eq!(other.version("s").unwrap(), Some(newer.version()));
    assert!(other.failure("s").unwrap().is_none());
}

fn readers_never_see_half_a_listing(open: Open) {
    let written = [&["a"][..], &["b", "c"], &["d", "e", "f"], &["g", "h"]].map(listing);
    std::thread::scope(|scope| {
        for own in &written {
            scope.spawn(|| {
                let listings = open().listings().unwrap();
                for _ in 0..25 {
                    listings.save_listing("s", own).unwrap();
                    let read = listings.listing("s").unwrap().unwrap();
                    assert!(
                        written
                            .iter()
                            .any(|it| (&it.tools, &it.digest) == (&read.tools, &read.digest))
                    );
                }
            });
        }
    });
}

fn vectors_belong_to_their_model(open: Open) {
    let of = |model| open().vectors(model).unwrap();
    of("m").put(&[("a", &[0, 255]), ("b", &[7])]).unwrap();
    assert_eq!(of("m").get(&["b", "c", "a"]).unwrap(), [Some(vec![7]), None, Some(vec![0, 255])]);
    assert_eq!(of("n").get(&["a"]).unwrap(), [None]);
    assert!(of("m").get(&[]).unwrap().is_empty());
}

fn of_two_writers_that_read_the_same_approval_one_wins(open: Open) {
    let [first, second] = ["a", "b"].map(|it| Approved::new(listing(&[it]).tools, Some(it.into())));
    let [one, other] = [open(), open()].map(|store| store.approvals());
    assert_eq!((one.digest("s").unwrap(), one.get("s").unwrap()), (None, None));
    assert!(one.replace("s", None, &first).unwrap());
    assert!(!other.replace("s", None, &second).unwrap());
    assert!(other.replace("s", Some(&first.digest), &second).unwrap());
    assert_eq!(one.digest("s").unwrap().as_ref(), Some(&second.digest));
    assert_eq!(one.get("s").unwrap(), Some(second));
}

fn the_oldest_results_make_room_and_old_ones_expire(open: Open) {
    let [one, other] = [open(), open()].map(|store| store.results());
    let document =
        |text: &str, data: Option<&str>| Document { text: text.into(), data: data.map(Into::into) };
    let ten_bytes = [
        document("0123456789", None),
        document("", Some("[12345678]")),
        document("ééééé", Some("")),
    ];
    for (handle, it) in ["a", "b b", "c", "d"].iter().zip(ten_bytes.iter().cycle()) {
        one.put(handle, it, KEEP).unwrap();
    }
    let [first, second, third] = ten_bytes.map(Some);
    let found = ["a", "b b", "c", "d"].map(|handle| other.get(handle, KEEP).unwrap());
    assert_eq!(found, [None, second, third, first]);
    assert_eq!(other.get("d", Retention { age: Duration::ZERO, ..KEEP }).unwrap(), None);
    other.put("e", &document(&"x".repeat(30), None), KEEP).unwrap();
    let are_kept = ["b b", "c", "d", "e"].map(|handle| one.get(handle, KEEP).unwrap().is_some());
    assert_eq!(are_kept, [false, false, false, true]);
}

fn gateways_agree_on_masks(open: Open) {
    let [one, other] = [open(), open()].map(|store| store.masks().unwrap());
    assert_eq!(one.key(), other.key());
    one.put(&HashMap::from([("[A]".into(), "é@example.com".into())])).unwrap();
    assert_eq!(other.get("[A]").unwrap().as_deref(), Some("é@example.com"));
    assert_eq!(other.get("[B]").unwrap(), None);
}

fn call(number: u64) -> Event {
    let event = Event::new(Kind::Call, format!("server__tool{number}"), "c".into());
    Event {
        at: UNIX_EPOCH + Duration::from_millis(number),
        took: Duration::from_micros(7),
        ..event
    }
}

fn events(store: &Store, from: Seek) -> Vec<Event> {
    store.call_log().unwrap().scan(from).map(|entry| entry.unwrap().1).collect()
}

fn the_log_keeps_every_field_and_reads_both_ways(open: Open) {
    let search = Event {
        kind: Kind::Search,
        outcome: "no_match".into(),
        hits: vec!["a__b".into()],
        identity: Some("ann".into()),
        is_in_script: true,
        is_unshapeable: true,
        tokens: Some(Tokens { before: 9, after: 4 }),
        arguments: Some("{}".into()),
        result: Some("text".into()),
        ..call(1)
    };
    let log = open().call_log().unwrap();
    assert_eq!(events(&open(), Seek::NEWEST), []);
    log.append(&[call(0), search.clone()], 1 << 20).unwrap();
    open().call_log().unwrap().append(&[call(2)], 1 << 20).unwrap();
    let [(first, _), (middle, read)] = &log.read(Seek::OLDEST, 2).unwrap()[..] else { panic!() };
    assert!(first < middle && *read == search);
    assert_eq!(events(&open(), Seek::After(*middle)), [call(2)]);
    assert_eq!(events(&open(), Seek::Before(*middle)), [call(0)]);
}

fn the_oldest_events_go_when_the_log_is_full(open: Open) {
    let log = open().call_log().unwrap();
    for batch in 0..10 {
        log.append(&Vec::from_iter((batch * 500..(batch + 1) * 500).map(call)), 100_000).unwrap();
    }
    let kept = events(&open(), Seek::OLDEST);
    assert!((600..3000).contains(&kept.len()), "{}", kept.len());
    assert_eq!(kept, Vec::from_iter((5000 - kept.len() as u64..5000).map(call)));
    assert!(events(&open(), Seek::NEWEST).iter().rev().eq(&kept));
}

#[cfg(unix)]
mod redis;
