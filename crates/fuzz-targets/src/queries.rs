//! A query on the first line. The rest, if any, is a group of synonyms and a tool.

use std::sync::LazyLock;

use serde_json::json;
use toolsift_search::{Document, Index, Query, Server, Synonyms, Tool, near_names};

const TOOLS: [(&str, &str); 5] = [
    ("create_issue", "Creates an issue in a GitHub repository."),
    ("listPullRequests", "Lists pull requests, e.g. the open ones."),
    ("send-message", "Sends a message to a Slack channel or by email."),
    ("read_file", "Reads a file from a directory or URL."),
    ("天気", "天気予報を取得します。"),
];

static INDEX: LazyLock<Index> =
    LazyLock::new(|| Index::in_memory(&documents(&TOOLS)).expect("a small index"));

fn documents(tools: &[(&str, &str)]) -> Vec<Document> {
    let tools = tools.iter().map(|(name, about)| Tool {
        full_name: name,
        definition: json!({ "name": name, "description": about, "inputSchema": {
            "properties": { "action": { "enum": [name], "description": about } },
        }}),
        phrases: &[],
    });
    let server = Server { name: "github", description: "", tools: tools.collect() };
    Document::of_servers([(server, false)].into_iter())
}

pub fn rank(text: &str) {
    let (asked, rest) = text.split_once('\n').unwrap_or((text, ""));
    let mut group = rest.split(',').take(8).map(str::to_owned);
    let synonyms = Synonyms::new(&Vec::from_iter(group.next().map(|word| (word, group.collect()))));
    let query = Query::new(asked, &synonyms);
    let ranking = INDEX.rank(&query, None, |tool| tool != 0);
    assert!((0.0..=1.0).contains(&ranking.confidence()), "{ranking:?}");
    assert!(ranking.worth_showing() <= 5);
    for hit in &ranking.hits {
        assert!(hit.tool != 0, "a tool that is not eligible is ranked");
        assert!(hit.score.is_finite() && (0.0..=1.0).contains(&hit.likelihood), "{hit:?}");
        ranking.reasons_for(hit);
    }
    assert!(near_names(asked, TOOLS.iter().map(|(name, _)| (*name, *name)), 3).len() <= 3);
    // Seldom, since each call reads the phrasebook.
    if text.len() % 64 == 1 {
        assert!(documents(&[(asked, rest)]).iter().all(|tool| !tool.texts().is_empty()));
    }
}
