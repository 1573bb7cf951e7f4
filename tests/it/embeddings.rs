//! The tests marked `ignore` download the model, and some need ONNX Runtime's library in
//! `ORT_DYLIB_PATH`.

use std::{
    io::{Read, Write},
    net::TcpListener,
    path::PathBuf,
    sync::{LazyLock, mpsc},
};

use insta::assert_snapshot;
use serde_json::{Value, json};
use toolsift_testkit::{Home, eventually};

use crate::{search::hits, shop};

const PARAPHRASE: &str = "reimbursement";

/// A hub on loopback that answers everything with junk, and reports each request.
fn junk_hub(home: &mut Home) -> mpsc::Receiver<()> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    home.set("HF_ENDPOINT", &format!("http://{}", listener.local_addr().unwrap()));
    home.set("HF_HUB_OFFLINE", "0");
    home.set("NO_PROXY", "127.0.0.1");
    let (asked, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = (asked.send(()), stream.read(&mut [0; 4096]));
            let _ = stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\njunk");
        }
    });
    requests
}

/// The default model's folder, downloaded once for all tests.
static MODEL: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut home = crate::home();
    let kept = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("model");
    home.set("HF_HUB_OFFLINE", "0");
    home.set("TOOLSIFT_HOME", kept.to_str().unwrap());
    let status = home.ok(&["index", "--config", "config.toml"]);
    assert!(status.contains("keywords and embeddings"), "{status}");
    kept.join("cache/models/Xenova--all-MiniLM-L6-v2")
});

/// Puts the default model in the cache, as a download would.
pub fn install_model(home: &Home) {
    for file in ["tokenizer.json", "onnx/model_quantized.onnx"] {
        // A running gateway must not see half a file.
        let partial = home.write("partial", std::fs::read(MODEL.join(file)).unwrap());
        let place = home.path("cache/models/Xenova--all-MiniLM-L6-v2").join(file);
        std::fs::create_dir_all(place.parent().unwrap()).unwrap();
        std::fs::rename(partial, place).unwrap();
    }
}

fn search_line(output: &str) -> &str {
    output.lines().find(|line| line.starts_with("Search is by")).unwrap()
}

#[test]
fn a_download_that_fails_its_checksum_is_dropped_and_keywords_answer() {
    let mut home = shop::home();
    let _requests = junk_hub(&mut home);
    let index = home.run(&["index"]);
    assert_eq!(index.code, Some(0));
    assert_snapshot!(format!("{}{}\n{}", index.stderr, search_line(&index.stdout), search_line(&home.ok(&["status"]))), @r#"
    Downloading the search model Xenova/all-MiniLM-L6-v2 from Hugging Face, once. To do without it, set search.embeddings = "off".
    Search is by keywords alone: the download of tokenizer.json does not have its pinned SHA-256, and was thrown away
    Search is by keywords alone: the model is not downloaded. Run `toolsift index`
    "#);
    assert_eq!(hits(&home.serve().search("refund"))[0], "shop__refund_payment");
}

#[test]
fn only_index_downloads_and_not_when_embeddings_are_off() {
    let mut home = shop::home();
    let requests = junk_hub(&mut home);
    home.serve().search("refund");
    home.ok(&["search", "refund"]);
    home.configure("[search]\nembeddings = \"off\"");
    assert_snapshot!(search_line(&home.ok(&["index"])), @"Search is by keywords alone: embeddings are off in the config");
    assert!(requests.try_recv().is_err());
}

#[test]
fn a_model_or_runtime_that_cannot_be_had_is_explained_and_keywords_answer() {
    let settings = [
        "embeddings = \"fastembed\"\nmodel = \"NoSuchModel\"",
        "embeddings = \"fastembed\"\nmodel = \"junk\"\nonnx_runtime = \"missing.so\"",
        "model = \"junk\"",
        "model = \".\"",
    ];
    let lines = settings.map(|setting| {
        let home = shop::home();
        home.write("junk/model.onnx", "junk");
        home.configure(&format!("[search]\n{setting}"));
        assert_eq!(hits(&home.ok(&["search", "refund"]))[0], "shop__refund_payment");
        search_line(&home.ok(&["index"])).split(": ").nth(1).unwrap().to_owned()
    });
    assert_snapshot!(lines.join("\n"), @"
    `NoSuchModel` is not a folder, nor one of fastembed's models, which are
    ONNX Runtime cannot be loaded
    the model in [home]/junk does not work
    [home]/. has no model.onnx. Set search.model to a folder with an ONNX model and its tokenizer.json
    ");
}

#[test]
#[ignore = "needs the model"]
fn embeddings_find_what_shares_no_word_and_serve_picks_up_a_later_download() {
    let home = shop::home();
    home.catalog("garage", json!([shop::plain("swap_tyres", "Fits other wheels to a car.")]));
    let mut client = home.serve();
    assert_eq!(hits(&client.search("flat puncture")), [""; 0]);
    install_model(&home);
    eventually("it is found", || {
        hits(&client.search("flat puncture")).first() == Some(&"garage__swap_tyres")
    });
    assert!(search_line(&home.ok(&["status"])).contains("keywords and embeddings"));
}

#[test]
#[ignore = "needs the model"]
fn serve_embeds_new_tools_in_the_background() {
    let home = crate::home();
    install_model(&home);
    home.server("s", &[]).ok(&["index"]);
    let mut client = home.serve();
    client.call("s__add_tool", json!({ "name": "water_the_tulips" })).text();
    eventually("it is found", || {
        hits(&client.search("gardening flowers")).first() == Some(&"s__water_the_tulips")
    });
}

#[test]
#[ignore = "needs the model"]
fn damaged_vectors_are_made_again() {
    let home = shop::home();
    install_model(&home);
    home.ok(&["index"]);
    let expected = home.ok(&["search", PARAPHRASE, "--explain"]);
    let folder = home.path("cache/index").read_dir().unwrap().next().unwrap().unwrap().path();
    for file in folder.read_dir().unwrap().map(|file| file.unwrap().path()) {
        if file.extension().is_some_and(|ending| ending == "vectors") {
            std::fs::write(file, [7; 9000]).unwrap();
        }
    }
    assert!(search_line(&home.ok(&["status"])).contains("not every tool is embedded"));
    home.ok(&["index"]);
    assert_eq!(home.ok(&["search", PARAPHRASE, "--explain"]), expected);
}

#[test]
#[ignore = "needs the model and ONNX Runtime"]
fn both_engines_agree_on_minilm() {
    let meanings = |home: &Home| {
        let status = home.ok(&["index"]);
        assert!(status.contains("keywords and embeddings"), "{status}");
        let reply: Value =
            serde_json::from_str(&home.ok(&["search", PARAPHRASE, "--explain", "--json"])).unwrap();
        assert_eq!(reply["hits"][0], "shop__refund_payment");
        let mut candidates = reply["explanations"][0]["candidates"].as_array().unwrap().clone();
        candidates.sort_by_key(|candidate| candidate["name"].to_string());
        let meaning = |candidate: &Value| {
            let mut reasons = candidate["reasons"].as_array().unwrap().iter();
            reasons.find(|reason| reason["signal"] == "meaning").unwrap()["value"].as_f64().unwrap()
        };
        candidates.iter().map(meaning).collect::<Vec<f64>>()
    };
    let with = |settings: &str| {
        let mut home = shop::home();
        home.set("HF_HUB_OFFLINE", "0");
        install_model(home.configure(&format!("[search]\n{settings}")));
        (meanings(&home), home)
    };
    let (built_in, _) = with("");
    assert_eq!(built_in.len(), 10);
    let (fastembed, downloaded) = with("embeddings = \"fastembed\"");
    let folder =
        format!("model = {}", json!(downloaded.path("cache/models/Xenova--all-MiniLM-L6-v2")));
    for other in
        [fastembed, with(&folder).0, with(&format!("embeddings = \"fastembed\"\n{folder}")).0]
    {
        assert!(
            built_in.iter().zip(&other).all(|(a, b)| (a - b).abs() < 0.03),
            "{built_in:?} {other:?}"
        );
    }
}
