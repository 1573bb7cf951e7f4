//! Budgets on a large real catalogue, which is other people's text and so not in this
//! repository. `TOOLSIFT_CORPUS` names a folder with `servers/*.json`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::home;

#[test]
#[ignore = "needs TOOLSIFT_CORPUS"]
fn budgets_hold_and_a_warm_start_starts_nothing() {
    let corpus = PathBuf::from(std::env::var("TOOLSIFT_CORPUS").unwrap());
    let home = home();
    let servers = home.catalogs(&corpus.join("servers"));
    home.configure("[search]\nembeddings = \"off\"").ok(&["index"]);
    let encoding = tiktoken_rs::o200k_base().unwrap();
    let tokens = |text: &str| encoding.encode_ordinary(text).len();

    let mut client = home.serve();
    let tools = client.request("tools/list", json!({})).result()["tools"].to_string();
    let resident = tokens(&tools) + tokens(client.greeting["instructions"].as_str().unwrap());
    let queries = include_str!("../../benches/queries/held-out.jsonl");
    let queries = queries.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let mut sizes: Vec<usize> =
        queries.map(|line| tokens(&client.search(line["query"].as_str().unwrap()))).collect();
    sizes.sort();
    let (median, most) = (sizes[sizes.len() / 2], sizes[sizes.len() - 1]);
    println!("tools and instructions {resident}; replies: median {median}, most {most}");
    assert!(resident <= 700 && median <= 350 && most <= 1500);

    for server in &servers {
        for (query, format) in [("", "signature"), ("create", "signature"), ("update", "json")] {
            let search = json!({ "query": query, "server": server, "limit": 50, "format": format });
            let reply = client.tool("search_tools", search).text();
            let budgeted = reply.lines().filter(|line| !line.starts_with("Its instructions: "));
            assert!(tokens(&budgeted.collect::<Vec<_>>().join("\n")) <= 1500, "{server} {query}");
        }
    }
    client.close();
    assert!(servers.iter().all(|server| home.starts(server).len() == 1));
}

#[test]
#[ignore = "needs TOOLSIFT_CORPUS and the model"]
fn ranking_holds_on_queries_that_it_was_not_fitted_to() {
    let servers = format!("{}/servers", std::env::var("TOOLSIFT_CORPUS").unwrap());
    let queries = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/queries/held-out.jsonl");
    let home = home();
    for (mode, at_1, at_5) in [("keywords", 72.0, 91.0), ("hybrid", 80.0, 95.0)] {
        let report: Value =
            serde_json::from_str(&home.ok(&["eval", queries, "--catalog", &servers, "--json"]))
                .unwrap();
        println!("{mode}: {}", report["scores"]);
        let score = |name: &str| report["scores"][name].as_f64().unwrap();
        assert_eq!(report["search"], mode);
        assert!(score("hit@1") >= at_1 && score("hit@5") >= at_5);
        assert!(
            score("no_match_on_unanswerable") >= 70.0 && score("no_match_on_answerable") <= 8.0
        );
        crate::embeddings::install_model(&home);
    }
}
