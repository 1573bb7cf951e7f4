//! The functions that run on every call or search. docs/benchmarks.md says how to run them.
#![allow(clippy::unwrap_used, reason = "a benchmark, which fails by panicking")]

use std::{collections::BTreeMap, env, fs, path::Path};

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use serde_json::{Value, json};
use toolsift_search::{Document, Index, Meaning, Query, Server, Synonyms, Tool, Vector, Vectors};
use toolsift_shape::{Signature, compact, count_tokens};
use toolsift_testkit::records;
use toolsift_wire::{Decoded, Results, decode};

const DIMENSIONS: usize = 384;

/// The full name and the definition of each tool, by server.
type Catalogue = BTreeMap<String, Vec<(String, Value)>>;

fn queries() -> impl Iterator<Item = Value> {
    include_str!("queries/held-out.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
}

/// That of `TOOLSIFT_CORPUS`, or else a tool for each query.
fn catalogue() -> Catalogue {
    let mut catalogue = Catalogue::new();
    let mut add = |server: &str, tool: Value| {
        let full_name = format!("{server}__{}", tool["name"].as_str().unwrap());
        catalogue.entry(server.to_owned()).or_default().push((full_name, tool));
    };
    if let Some(corpus) = env::var_os("TOOLSIFT_CORPUS") {
        for file in Path::new(&corpus).join("servers").read_dir().unwrap() {
            let file: Value =
                serde_json::from_slice(&fs::read(file.unwrap().path()).unwrap()).unwrap();
            for tool in file["tools"].as_array().unwrap() {
                add(file["server"].as_str().unwrap(), tool.clone());
            }
        }
    } else {
        for query in queries() {
            let Some(full_name) = query["relevant"][0].as_str() else { continue };
            let (server, name) = full_name.split_once("__").unwrap();
            let schema = json!({ "properties": { "id": { "type": "string" }, "limit": { "type": "integer" } } });
            add(
                server,
                json!({ "name": name, "description": query["query"], "inputSchema": schema }),
            );
        }
    }
    catalogue
}

fn results(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("result");
    for size in [1_000, 30_000, 1_000_000] {
        let text = records(size);
        let result = json!({ "content": [{ "type": "text", "text": text }] });
        let line = json!({ "jsonrpc": "2.0", "id": 1, "result": result }).to_string();
        let id = |name| BenchmarkId::new(name, size);
        assert!(matches!(decode(line.clone(), Results::Raw), Decoded::Message(_)));
        group.throughput(Throughput::Bytes(size as u64));
        group.bench_function(id("decode"), |bench| {
            bench.iter(|| decode(line.clone(), Results::Raw))
        });
        group.bench_function(id("count_tokens"), |bench| bench.iter(|| count_tokens(&text)));
        group.bench_function(id("compact"), |bench| bench.iter(|| compact(&text).unwrap()));
    }
}

/// Each iteration takes the next query. The vectors are random, which costs the same.
fn ranking(criterion: &mut Criterion) {
    let catalogue = catalogue();
    let documents = Document::of_servers(catalogue.iter().map(|(name, tools)| {
        let tools = tools.iter().map(|(full_name, definition)| Tool {
            full_name,
            definition: definition.clone(),
            phrases: &[],
        });
        (Server { name, description: "", tools: tools.collect() }, true)
    }));
    let index = Index::in_memory(&documents).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let mut embed = |texts: Vec<String>| -> Vec<Vector> {
        texts.iter().map(|_| Vector::new(&[(); DIMENSIONS].map(|()| random.f32() - 0.5))).collect()
    };
    let tools = Vec::from_iter(documents.iter().map(|document| embed(document.texts())));
    let references = embed(Vectors::reference_texts());
    let vectors = Vectors::new(
        &Vec::from_iter(tools.iter().map(Vec::from_iter)),
        &Vec::from_iter(&references),
    );

    let (queries, synonyms) = (Vec::from_iter(queries()), Synonyms::new(&[]));
    let mut texts = queries.iter().map(|query| query["query"].as_str().unwrap()).cycle();
    let meaning = Meaning { tools: &vectors, query: &tools[0][0] };
    for (name, meaning) in [("rank/keywords", None), ("rank/hybrid", Some(meaning))] {
        criterion.bench_function(name, |bench| {
            bench.iter(|| {
                index.rank(&Query::new(texts.next().unwrap(), &synonyms), meaning, |_| true)
            })
        });
    }
}

/// Each iteration takes the next tool.
fn signatures(criterion: &mut Criterion) {
    let mut tools = Vec::from_iter(catalogue().into_values().flatten());
    fastrand::Rng::with_seed(1).shuffle(&mut tools);
    let mut signatures =
        tools.iter().cycle().map(|(name, definition)| Signature::new(name, definition));
    let mut next = || signatures.next().unwrap();
    criterion.bench_function("signature/within", |bench| bench.iter(|| next().within(500)));
    criterion.bench_function("signature/brief", |bench| bench.iter(|| next().brief(60)));
}

criterion_group!(functions, results, ranking, signatures);
criterion_main!(functions);
