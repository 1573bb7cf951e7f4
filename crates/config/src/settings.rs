//! The sections of our TOML other than servers.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use crate::{
    Config, Environment, Mask, Mistake, ResultSettings, ScriptSettings, tree::Node,
    variables::Expander,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchSettings {
    /// The most tokens that one search reply may take.
    pub reply_tokens: usize,
    pub embeddings: Embeddings,
    pub model: ModelChoice,
    pub onnx_runtime: Option<PathBuf>,
    pub phrasebook: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Embeddings {
    /// The built-in engine.
    Auto,
    Fastembed,
    Off,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ModelChoice {
    Default,
    Named(String),
    Folder(PathBuf),
}

impl Default for SearchSettings {
    fn default() -> Self {
        Self {
            reply_tokens: 1500,
            embeddings: Embeddings::Auto,
            model: ModelChoice::Default,
            onnx_runtime: None,
            phrasebook: true,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CatalogSettings {
    /// The age at which a server's listing is fetched again.
    pub refresh_after: Duration,
    /// How many servers may be starting at once only to be listed.
    pub concurrency: usize,
}

impl Default for CatalogSettings {
    fn default() -> Self {
        Self { refresh_after: Duration::from_secs(24 * 60 * 60), concurrency: 8 }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogSettings {
    /// The size past which the oldest entries go. With zero, nothing is logged.
    pub max_bytes: usize,
    pub keeps_arguments: bool,
    pub keeps_results: bool,
}

impl Default for LogSettings {
    fn default() -> Self {
        Self { max_bytes: 20 << 20, keeps_arguments: false, keeps_results: false }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolSettings {
    /// How people ask for it.
    pub phrases: Vec<String>,
    /// In place of the server's.
    pub description: Option<String>,
    /// A jq filter for its results.
    pub select: Option<String>,
    /// In place of its server's setting.
    pub compact: Option<bool>,
}

/// `base` is the folder that relative paths start from.
pub(crate) fn read(root: Node, environment: &Environment, base: &Path) -> Result<Config, Mistake> {
    let mut config = Config::default();
    if let Some(node) = root.get("search") {
        config.search = search(node, environment, base)?;
    }
    if let Some(catalog) = root.get("catalog") {
        catalog.only(&["refresh_after", "concurrency"])?;
        if let Some(age) = catalog.get("refresh_after") {
            config.catalog.refresh_after = age.duration()?;
        }
        if let Some(concurrency) = catalog.get("concurrency") {
            config.catalog.concurrency = concurrency.count(1..=256)?;
        }
    }
    if let Some(log) = root.get("log") {
        log.only(&["max_mb", "arguments", "results"])?;
        if let Some(size) = log.get("max_mb") {
            config.log.max_bytes = size.count(0..=2000)? << 20;
        }
        config.log.keeps_arguments = log.read(&["arguments"], Node::flag)?.unwrap_or_default();
        config.log.keeps_results = log.read(&["results"], Node::flag)?.unwrap_or_default();
    }
    for word in root.read(&["synonyms"], Node::members)?.unwrap_or_default() {
        config.synonyms.push((word.key.to_owned(), word.texts()?));
    }
    for tool in root.read(&["tools"], Node::members)?.unwrap_or_default() {
        tool.only(&["phrases", "description", "select", "compact"])?;
        let phrases = tool.read(&["phrases"], Node::texts)?.unwrap_or_default();
        let description = tool.read(&["description"], Node::text)?;
        let (select, compact) =
            (tool.read(&["select"], Node::text)?, tool.read(&["compact"], Node::flag)?);
        config
            .tools
            .insert(tool.key.to_owned(), ToolSettings { phrases, description, select, compact });
    }
    config.results = root.read(&["results"], ResultSettings::read)?.unwrap_or_default();
    config.masks = root.read(&["mask"], Mask::read)?.unwrap_or_default();
    config.scripts = root.read(&["scripts"], ScriptSettings::read)?.unwrap_or_default();
    config.pins = root.read(&["pin"], Node::texts)?.unwrap_or_default();
    Ok(config)
}

fn search(node: Node, environment: &Environment, base: &Path) -> Result<SearchSettings, Mistake> {
    node.only(&["reply_tokens", "embeddings", "model", "onnx_runtime", "phrasebook"])?;
    let path =
        |text: &str| environment.path(&Expander::new(environment, Vec::new()).expand(text), base);
    let embeddings = node.read(&["embeddings"], |choice| match choice.text()?.as_str() {
        "auto" | "true" => Ok(Embeddings::Auto),
        "fastembed" => Ok(Embeddings::Fastembed),
        "off" | "false" => Ok(Embeddings::Off),
        _ => Err(choice
            .mistake("`embeddings` has an unknown value", r#"use "auto", "fastembed" or "off""#)),
    })?;
    let model = node.read(&["model"], |choice| {
        let name = choice.text()?;
        match (path(&name), embeddings) {
            (folder, _) if folder.is_dir() => Ok(ModelChoice::Folder(folder)),
            (_, Some(Embeddings::Fastembed | Embeddings::Off)) => Ok(ModelChoice::Named(name)),
            _ => Err(choice.mistake(
                "`model` is not a folder",
                r#"correct the path, or to name a model, set embeddings = "fastembed""#,
            )),
        }
    })?;
    let defaults = SearchSettings::default();
    let reply_tokens = node.read(&["reply_tokens"], |tokens| tokens.count(200..=100_000))?;
    Ok(SearchSettings {
        reply_tokens: reply_tokens.unwrap_or(defaults.reply_tokens),
        embeddings: embeddings.unwrap_or(defaults.embeddings),
        model: model.unwrap_or(defaults.model),
        onnx_runtime: node.read(&["onnx_runtime"], Node::text)?.map(|text| path(&text)),
        phrasebook: node.read(&["phrasebook"], Node::flag)?.unwrap_or(defaults.phrasebook),
    })
}
