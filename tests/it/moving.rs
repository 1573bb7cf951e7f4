//! What a script saves when a document goes from one real server to another.

use std::{path::Path, process::Command};

use serde_json::{Value, json};
use toolsift_testkit::{Client, Era};

use crate::home;

const SCRIPT: &str = r#"const text = await tools.filesystem.read_text_file({path: "manual.md"});
await tools.memory.create_entities({entities: [{name: "manual", entityType: "document", observations: [text]}]});
return text.length"#;

#[test]
#[ignore = "needs the packages of tests/interop"]
fn a_script_moves_a_document_for_a_hundredth_of_the_tokens() {
    let (home, root) = (home(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let o200k = tiktoken_rs::o200k_base().unwrap();
    let count = |text: &str| o200k.encode_ordinary(text).len();
    let pages = ["usage", "configuration", "search", "import", "architecture"];
    let pages =
        pages.map(|page| std::fs::read_to_string(root.join(format!("docs/{page}.md"))).unwrap());
    let tokens = o200k.encode_ordinary(&pages.concat().repeat(20));
    let document = (50_000..).find_map(|end| o200k.decode(&tokens[..end]).ok()).unwrap();
    home.write("manual.md", &document);

    let isolated = root.join("tests/interop/isolated");
    let arguments = |server: &str, graph: &str| {
        let package = format!("tests/interop/node_modules/@modelcontextprotocol/server-{server}");
        let paths = [home.path(graph), root.join(package).join("dist/index.js"), home.path("")];
        let [graph, program, folder] = paths.map(|path| path.display().to_string());
        ["env".to_owned(), format!("MEMORY_FILE_PATH={graph}"), "node".to_owned(), program, folder]
    };
    let schemas = |client: &mut Client| {
        let tools = client.request("tools/list", json!({})).result()["tools"].clone();
        let shown = |tool: &Value| json!({ "name": tool["name"], "description": tool["description"], "inputSchema": tool["inputSchema"] });
        let tools = tools.as_array().unwrap().iter().map(|tool| count(&shown(tool).to_string()));
        tools.sum::<usize>() + count(client.greeting["instructions"].as_str().unwrap_or_default())
    };
    // The tokens of a call's arguments, and of its text. Structured copies are not counted.
    let turn = |client: &mut Client, tool: &str, arguments: Value| {
        (count(&arguments.to_string()), count(&client.tool(tool, arguments).text()))
    };

    let [mut files, mut memory] = ["filesystem", "memory"].map(|server| {
        let mut command = Command::new(&isolated);
        command.args(arguments(server, "direct.jsonl"));
        home.configure(&format!(
            "[servers.{server}]\ncommand = {}\nargs = {}",
            json!(isolated),
            json!(arguments(server, "scripted.jsonl"))
        ));
        Client::start(command, Era::Legacy)
    });
    let read = turn(&mut files, "read_text_file", json!({ "path": "manual.md" }));
    let entity = json!({ "name": "manual", "entityType": "document", "observations": [document] });
    let (written, echoed) = turn(&mut memory, "create_entities", json!({ "entities": [entity] }));
    let direct = schemas(&mut files) + schemas(&mut memory) + read.0 + read.1 + written + echoed;

    home.ok(&["search", "file"]);
    let mut client = home.serve();
    let queries = json!({ "query": "read a text file", "queries": ["create an entity in memory"] });
    let found = client.tool("search_tools", queries.clone()).text();
    assert!(
        found.contains("filesystem__read_text_file(") && found.contains("memory__create_entities(")
    );
    let ran = turn(&mut client, "run_script", json!({ "code": SCRIPT }));
    let scripted =
        schemas(&mut client) + count(&queries.to_string()) + count(&found) + ran.0 + ran.1;

    assert!(
        home.read("scripted.jsonl") == home.read("direct.jsonl")
            && home.read("direct.jsonl").len() > document.len()
    );
    let saved = |direct: usize| 100.0 - 100.0 * scripted as f64 / direct as f64;
    eprintln!(
        "direct {direct}, scripted {scripted}: {:.2}% saved; without the server's echo {:.2}%",
        saved(direct),
        saved(direct - echoed)
    );
    assert!(saved(direct) >= 98.7);
}
