//! Every form of every tool in a catalogue that `toolsift index --export` wrote.

mod oracle;

use std::{env, fs, path::Path};

use oracle::loses_nothing;
use serde_json::Value;
use toolsift_shape::{Signature, count_tokens};

#[test]
#[ignore = "needs a catalogue in $TOOLSIFT_CORPUS/servers"]
fn real_tools_lose_nothing_and_fit_their_budgets() {
    let corpus = env::var("TOOLSIFT_CORPUS").expect("TOOLSIFT_CORPUS is not set");
    let mut tools = 0;
    for file in fs::read_dir(Path::new(&corpus).join("servers")).unwrap() {
        let server: Value =
            serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
        for tool in server["tools"].as_array().unwrap() {
            let name = [&server["server"], &tool["name"]].map(|it| it.as_str().unwrap()).join("__");
            let (signature, schema) = (Signature::new(&name, tool), &tool["inputSchema"]);
            let (full, brief, json) = (signature.full(), signature.brief(80), signature.json());
            assert!(!full.trimmed && loses_nothing(schema, &full.text), "{}", full.text);
            assert!(!brief.text.contains('\n'), "{}", brief.text);
            let sent = json.text.split_once('\n').unwrap().1;
            assert_eq!(&serde_json::from_str::<Value>(sent).unwrap(), schema);

            tools += 1;
            let definition = tool.to_string();
            assert_eq!(count_tokens(&definition), exact_tokens(&definition), "{name}");
            let trimmed = [1500, 300].map(|budget| (signature.within(budget), budget));
            let others = [(brief, 80), (full, usize::MAX), (json, usize::MAX)];
            for (form, budget) in trimmed.into_iter().chain(others) {
                assert!(form.text.starts_with(&name) && form.tokens <= budget, "{}", form.text);
                assert!(exact_tokens(&format!("{}\n", form.text)) <= form.tokens, "{}", form.text);
            }
        }
    }
    assert!(tools > 0);
}

fn exact_tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}
