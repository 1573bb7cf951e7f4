//! Budgets on a large real catalogue, which is other people's text and so not in this
//! repository. `TOOLSIFT_CORPUS` names a folder with `servers/*.json` and `queries.jsonl`.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::home;

#[test]
#[ignore = "needs TOOLSIFT_CORPUS"]
fn budgets_hold_and_a_warm_start_starts_nothing() {
    let corpus = PathBuf::from(std::env::var("TOOLSIFT_CORPUS").unwrap());
    let home = home();
    let servers = home.catalogs(&corpus.join("servers"));
    home.ok(&["index"]);
    let encoding = tiktoken_rs::o200k_base().unwrap();
    let tokens = |text: &str| encoding.encode_ordinary(text).len();

    let mut client = home.serve();
    let tools = client.request("tools/list", json!({})).result()["tools"].to_string();
    let resident = tokens(&tools) + tokens(client.greeting["instructions"].as_str().unwrap());
    let queries = std::fs::read_to_string(corpus.join("queries.jsonl")).unwrap();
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
            assert!(
                tokens(&client.tool("search_tools", search).text()) <= 1500,
                "{server} {query}"
            );
        }
    }
    client.close();
    assert!(servers.iter().all(|server| home.starts(server).len() == 1));
}
