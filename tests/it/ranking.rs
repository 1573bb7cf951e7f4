//! What keyword search understands, on a made-up catalogue.

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::Home;

use crate::{
    home,
    search::hits,
    shop::{plain, tool},
};

fn office() -> Home {
    let action = json!({ "action": { "type": "string", "enum": ["water", "prune", "repot"] } });
    let home = home();
    home.catalog(
        "club",
        json!([
            plain("add_member", "Adds a member to the club."),
            plain("remove_member", "Removes a member from the club."),
            plain("get_member", "Returns a member."),
            plain("list_members", "Returns the members."),
            plain("lock_door", "Works on the door."),
            plain("unlock_door", "Works on the door."),
            plain("list_repositories", "Returns the repositories."),
            plain("create_reservation", "Holds a court."),
            plain("post_notice", "Puts a notice in a channel."),
            plain("youtube", "Mirrors a feed."),
            plain("get_transcript", "Returns the captions of a YouTube video."),
            plain("scrape", "Reads the page at a URL."),
        ]),
    );
    home.catalog(
        "misc",
        json!([tool("plants", "Cares for them.", action, &[]), plain("tq", "查询城市的天气预报")]),
    );
    for key in ["zendesk", "freshdesk"] {
        home.catalog(key, json!([plain("create_ticket", "Creates a ticket.")]));
    }
    home.catalog("kb", json!([plain("lookup", "Looks something up.")]))
        .configure("description = \"staff handbook\"");
    home
}

#[test]
fn queries_are_understood() {
    let home = office();
    let mut client = home.serve();
    for (query, expected) in [
        ("show repos", "club__list_repositories"),
        ("delete member", "club__remove_member"),
        ("new member", "club__add_member"),
        ("get all members", "club__list_members"),
        ("get member", "club__get_member"),
        ("unlock the door", "club__unlock_door"),
        ("lock the door", "club__lock_door"),
        ("repot the fern", "misc__plants"),
        ("handbook", "kb__lookup"),
        ("freshdesk: open a ticket", "freshdesk__create_ticket"),
        ("open a ticket in Zendesk", "zendesk__create_ticket"),
        ("create reservaton", "club__create_reservation"),
        ("memberList", "club__list_members"),
        ("https://example.test/members/list", "club__scrape"),
        ("tell #general \"remove member, unlock door\"", "club__post_notice"),
        ("YouTube video captions", "club__get_transcript"),
        ("weather forecast", "misc__tq"),
        ("明天的天气", "misc__tq"),
        ("删除成员", "club__remove_member"),
    ] {
        let reply = client.search(query);
        assert_eq!(hits(&reply).first(), Some(&expected), "{query}: {reply}");
    }
}

#[test]
fn a_product_that_is_not_connected_is_never_passed_off_as_found() {
    let home = office();
    let mut client = home.serve();
    assert!(client.search("list the instagram followers").starts_with("No good match"));
    assert!(
        client.search("create a ticket in jira").ends_with("None of these tools mentions jira.")
    );
    assert!(!client.search("create a ticket in zendesk").contains("None of these"));
}

#[test]
fn a_clear_query_gets_two_hits_and_a_vague_one_more() {
    let home = office();
    let mut client = home.serve();
    assert_eq!(hits(&client.search("remove a member from the club")).len(), 2);
    assert!(hits(&client.search("member")).len() > 3);
}

#[test]
fn the_phrasebook_knows_a_server_under_any_name_unless_it_is_turned_off() {
    let names = [
        "status",
        "diffUnstaged",
        "diffStaged",
        "commit",
        "add",
        "log",
        "createBranch",
        "checkout",
        "reset",
        "show",
    ];
    let is_found = |settings: &str| {
        let home = home();
        home.catalog("vc", names.iter().map(|name| plain(name, "")).collect()).configure(settings);
        hits(&home.ok(&["search", "git switch"])).first() == Some(&"vc__checkout")
    };
    assert_eq!(
        ["", "phrasebook = false", "[search]\nphrasebook = false"].map(is_found),
        [true, false, false]
    );
}

#[test]
fn the_configs_phrases_and_description_count() {
    let home = office();
    home.configure("[tools.club__create_reservation]\nphrases = [\"bagsy a pitch\"]")
        .configure("[tools.kb__lookup]\ndescription = \"Finds wombat policies.\"");
    assert_eq!(hits(&home.ok(&["search", "bagsy"]))[0], "club__create_reservation");
    assert!(home.ok(&["search", "wombat"]).starts_with("kb__lookup() // Finds wombat policies."));
}

#[test]
fn instructions_open_with_the_best_hit_and_come_whole_when_browsing() {
    let home = home();
    let instructions =
        format!("# Guide\nPick a workspace first. {}The end.", "Then take due care. ".repeat(600));
    let file =
        json!({ "instructions": instructions, "tools": [plain("list_boards", "Lists boards.")] });
    home.server("s", &["--catalog", home.write("s.json", file.to_string()).to_str().unwrap()]);
    assert_snapshot!(home.ok(&["search", "list boards"]), @"
    s__list_boards() // Lists boards.
    Server s says: Pick a workspace first. Then take due care. Then take due care. Then take due care. Then take due care. Then take due care.… (rest: empty query with this `server`)
    ");
    let browsed = home.ok(&["search", "--server", "s"]);
    assert!(
        browsed.contains(&instructions.replace('\n', " ")) && hits(&browsed) == ["s__list_boards"]
    );
}

#[test]
fn explain_accounts_for_each_score() {
    let home = office();
    assert_snapshot!(home.ok(&["search", "delete a member", "--explain"]));
    let reply: Value =
        serde_json::from_str(&home.ok(&["search", "delete a member", "--explain", "--json"]))
            .unwrap();
    for candidate in reply["explanations"][0]["candidates"].as_array().unwrap() {
        let points = candidate["reasons"]
            .as_array()
            .unwrap()
            .iter()
            .map(|reason| reason["points"].as_f64().unwrap());
        assert!((points.sum::<f64>() - candidate["score"].as_f64().unwrap()).abs() < 0.001);
    }
}

#[test]
fn no_query_breaks_a_search() {
    let pieces = [
        "\"", "'", "`", "「", "#", "@", "://", ".", "/", "_", "-", " ", ", not ", "é", "İ", "天气",
        "😀", "\0", "member", "A-1", "a.io",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let home = office();
    let mut client = home.serve();
    for _ in 0..400 {
        let query: String =
            (0..random.usize(1..14)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert!(!client.search(&query).is_empty(), "{query:?}");
    }
}
