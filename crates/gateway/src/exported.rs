//! A catalogue as files, one `{"server", "tools"}` for each server.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use toolsift_config::{ConfigError, read_text};
use toolsift_downstream::Inventory;

use crate::{
    Gateway,
    naming::server_names,
    snapshot::{Health, ServerEntry},
    vet::vet,
};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("cannot use {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Unreadable(#[from] ConfigError),
    #[error("{} is not a catalogue file: {cause}\n  help: {EXPORT}", path.display())]
    Malformed { path: PathBuf, cause: serde_json::Error },
    #[error("there is no .json file in {}\n  help: {EXPORT}", .0.display())]
    Empty(PathBuf),
    #[error("two files describe the server `{0}`\n  help: remove one, or change its \"server\"")]
    Twice(String),
}

const EXPORT: &str = "`toolsift index --export DIR` writes such files";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    server: String,
    tools: Vec<Box<RawValue>>,
    protocol_version: Option<String>,
    instructions: Option<String>,
}

impl Gateway {
    /// Writes a file for each server that has been listed, and returns how many.
    pub fn export(&self, folder: &Path) -> Result<usize, ExportError> {
        fs::create_dir_all(folder).map_err(at(folder))?;
        let files = self.exported();
        for (name, file) in &files {
            let path = folder.join(format!("{name}.json"));
            fs::write(&path, format!("{file:#}\n")).map_err(at(&path))?;
        }
        Ok(files.len())
    }

    /// Each listed server's name and file.
    pub fn exported(&self) -> Vec<(String, Value)> {
        let snapshot = self.published.current();
        let files = snapshot.servers.iter().enumerate().filter_map(|(position, server)| {
            let listing = server.listing.as_ref()?;
            let tools = snapshot.catalog().of_server(position).iter();
            let file = json!({
                "server": server.name,
                "protocolVersion": listing.protocol,
                "instructions": listing.instructions,
                "tools": Value::from_iter(tools.map(|tool| tool.original())),
            });
            Some((server.name.clone(), file))
        });
        files.collect()
    }

    /// Offers the tools in `folder` in place of the config's servers. They cannot be called.
    pub fn use_exported(&self, folder: &Path) -> Result<(), ExportError> {
        let entries = fs::read_dir(folder).map_err(at(folder))?.flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        paths.sort();
        let mut files: Vec<File> = Vec::new();
        for path in paths {
            let file: File = serde_json::from_str(&read_text(&path)?)
                .map_err(|cause| ExportError::Malformed { path, cause })?;
            if files.iter().any(|earlier| earlier.server == file.server) {
                return Err(ExportError::Twice(file.server));
            }
            files.push(file);
        }
        if files.is_empty() {
            return Err(ExportError::Empty(folder.to_owned()));
        }

        let configured = self.published.current();
        let names = server_names(&files.iter().map(|file| &*file.server).collect::<Vec<_>>());
        let servers = names.into_iter().zip(files).map(|(name, file)| {
            let File { server: key, tools, instructions, protocol_version, .. } = file;
            let protocol = protocol_version.unwrap_or_default();
            let same = configured.server(&name);
            ServerEntry {
                description: same.and_then(|server| server.description.clone()),
                filter: same.map(|server| server.filter.clone()).unwrap_or_default(),
                listing: Some(Arc::new(vet(Inventory {
                    protocol,
                    instructions,
                    tools,
                    ..Inventory::default()
                }))),
                skips_phrasebook: same.is_some_and(|server| server.skips_phrasebook),
                trust: Default::default(),
                review: Arc::default(),
                health: Health::Up,
                link: None,
                key,
                name,
            }
        });
        self.published
            .change(|snapshot| snapshot.renew(servers.collect(), configured.settings.clone()));
        Ok(())
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> ExportError {
    move |cause| ExportError::Io { path: path.to_owned(), cause }
}
