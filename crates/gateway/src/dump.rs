//! `serve --dump`: a file for each thing that the model was sent, and an index with their tokens.

use std::{
    fs::{File, OpenOptions},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rmcp::{ErrorData, model::JsonObject};
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::spawn_blocking};
use tokio_util::sync::CancellationToken;
use toolsift_config::create_private_folder;
use toolsift_shape::{count_tokens, text::clip};
use toolsift_wire::RawObject;

use crate::{Gateway, schema_text};

/// With this many waiting to be written, replies wait too, so that none is left out.
const BACKLOG: usize = 16;
const MOST_BYTES: usize = 1 << 30;
const INSTRUCTIONS: &str = "instructions";

#[derive(Debug, thiserror::Error)]
#[error("cannot dump into {}: {cause}\n  help: name a folder that you can write to", path.display())]
pub struct DumpError {
    path: PathBuf,
    cause: io::Error,
}

pub(crate) struct Item {
    at: SystemTime,
    method: String,
    /// The tool, prompt or resource that was asked for.
    name: Option<String>,
    sent: String,
}

struct Writer {
    folder: PathBuf,
    index: File,
    items: usize,
    bytes: usize,
}

impl Gateway {
    /// Returns the folder of this run, which is named as its client is in the call log.
    pub fn dump_into(&self, parent: &Path) -> Result<PathBuf, DumpError> {
        let folder = parent.join(self.recorder.name_client());
        let index = create_private_folder(&folder)
            .and_then(|()| create_private(&folder.join("index.jsonl")))
            .map_err(|cause| DumpError { path: parent.to_owned(), cause })?;
        let (sender, items) = mpsc::channel(BACKLOG);
        let writer = Writer { folder: folder.clone(), index, items: 0, bytes: 0 };
        let (closing, _) = (self.closing.clone(), self.dump.set(sender));
        self.tasks.spawn(async move {
            if let Err(cause) = writer.run(items, closing).await {
                tracing::warn!("nothing more is dumped: {cause}");
            }
        });
        Ok(folder)
    }

    /// What a request is about, if it is to be dumped.
    pub(crate) fn dump_name(&self, params: &JsonObject) -> Option<String> {
        self.dump.get()?;
        Some(clip(params.get("name").or(params.get("uri"))?.as_str()?, 400))
    }

    pub(crate) async fn dump_reply(
        &self,
        method: &str,
        name: Option<String>,
        reply: &Result<RawObject, ErrorData>,
    ) {
        if ["/list", "/call", "/get", "/read"].iter().any(|ending| method.ends_with(ending)) {
            let sent = || match reply {
                Ok(result) => result.to_string(),
                Err(error) => json!(error).to_string(),
            };
            self.dump(method, name, sent).await;
        }
    }

    pub(crate) async fn dump_instructions(&self) {
        self.dump(INSTRUCTIONS, None, || self.instructions()).await;
    }

    async fn dump(&self, method: &str, name: Option<String>, sent: impl FnOnce() -> String) {
        if let Some(dump) = self.dump.get().filter(|dump| !dump.is_closed()) {
            let (at, method) = (SystemTime::now(), method.to_owned());
            let _ = Box::pin(dump.send(Item { at, method, name, sent: sent() })).await;
        }
    }
}

impl Writer {
    async fn run(
        mut self,
        mut items: mpsc::Receiver<Item>,
        closing: CancellationToken,
    ) -> io::Result<()> {
        loop {
            let mut batch = Vec::new();
            if closing.run_until_cancelled(items.recv_many(&mut batch, BACKLOG)).await.is_none() {
                items.close();
                items.recv_many(&mut batch, BACKLOG).await;
            }
            if batch.is_empty() {
                return Ok(());
            }
            let save = move || batch.iter().try_for_each(|item| self.save(item)).map(|()| self);
            self = spawn_blocking(save).await??;
        }
    }

    fn save(&mut self, item: &Item) -> io::Result<()> {
        (self.items, self.bytes) = (self.items + 1, self.bytes + item.sent.len());
        if self.bytes > MOST_BYTES {
            return Err(io::Error::other("one run may dump 1 GiB"));
        }
        let ending = if item.method == INSTRUCTIONS { "txt" } else { "json" };
        let method = toolsift_config::safe_name(&item.method);
        let file = format!("{:05}-{method}.{ending}", self.items);
        create_private(&self.folder.join(&file))?.write_all(item.sent.as_bytes())?;
        let entry = json!({
            "version": 1,
            "file": file,
            "at": humantime::format_rfc3339_millis(item.at).to_string(),
            "method": item.method,
            "name": item.name,
            "bytes": item.sent.len(),
            "tokens": item.texts().iter().map(|text| count_tokens(text)).sum::<usize>(),
        });
        self.index.write_all(format!("{entry}\n").as_bytes())
    }
}

impl Item {
    /// What a model reads of it: the tools' schemas, or the text of each block, or else all.
    fn texts(&self) -> Vec<String> {
        let sent: Value = serde_json::from_str(&self.sent).unwrap_or_default();
        if let Some(tools) = sent["tools"].as_array() {
            return tools.iter().map(schema_text).collect();
        }
        let text = |block: &Value| {
            let places = [block, &block["resource"], &block["content"]];
            let text = places.into_iter().find_map(|place| place["text"].as_str());
            let link = (block["type"] == "resource_link").then(|| block.to_string());
            text.map(str::to_owned).or(link)
        };
        match ["content", "contents", "messages"].into_iter().find_map(|key| sent[key].as_array()) {
            Some(blocks) => blocks.iter().filter_map(text).collect(),
            None => vec![self.sent.clone()],
        }
    }
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}
