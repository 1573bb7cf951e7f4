//! Getting embeddings ready, with progress. Whatever goes wrong, keywords still answer.

use std::sync::Arc;

use indicatif::HumanBytes;
use toolsift_gateway::{Gateway, NoEmbeddings};

use crate::{context::Context, output};

/// Downloads the model if it is missing, then embeds every tool.
pub async fn download_and_embed(
    gateway: &Arc<Gateway>,
    context: &Context,
) -> Result<(), NoEmbeddings> {
    let model = gateway.model()?;
    let variable = |name| {
        context
            .environment
            .variables
            .get(name)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    };
    model.discard_damaged();
    if model.is_missing()
        && variable("HF_HUB_OFFLINE").is_none_or(|offline| matches!(offline, "0" | "false"))
    {
        output::say(&format!(
            "Downloading the search model {} from Hugging Face, once. To do without it, set \
             search.embeddings = \"off\".",
            model.name()
        ));
        let spinner = output::spinner(String::new());
        let show = |bytes| spinner.set_message(format!("downloaded {}", HumanBytes(bytes)));
        model.download(variable("HF_ENDPOINT"), show).await?;
    }
    embed(gateway).await
}

pub async fn embed(gateway: &Arc<Gateway>) -> Result<(), NoEmbeddings> {
    let spinner = output::spinner("loading the search model".to_owned());
    gateway
        .embed(move |done, all| {
            spinner.set_message(format!("embedding tools, {done} of {all} texts"))
        })
        .await
}

/// How searches are ranked, given how readying the embeddings went.
pub fn describe(gateway: &Gateway, outcome: &Result<(), NoEmbeddings>) -> String {
    match outcome.clone().and_then(|()| gateway.model()) {
        Ok(model) => {
            format!("keywords and embeddings ({}, {} engine)", model.name(), model.engine_name())
        }
        Err(reason) => format!("keywords alone: {reason}"),
    }
}

pub fn mode(outcome: &Result<(), NoEmbeddings>) -> &'static str {
    if outcome.is_ok() { "hybrid" } else { "keywords" }
}
