//! Reading a server's tools, prompts and resources, page by page.

use std::{collections::HashSet, time::Duration};

use rmcp::model::{CustomRequest, ErrorCode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};
use tokio::time::timeout;

use crate::{CallError, Era, StartError, connection::Connection};

const MAX_TOOLS: usize = 50_000;
const MAX_BYTES: usize = 256 << 20;
/// Of each other list. A server with a resource for every file or row has no end of them.
const MAX_OFFERS: usize = 10_000;
/// The tools wait for the other lists, so those get little time.
const OFFERS_WAIT: Duration = Duration::from_secs(3);

/// What a server offers, unchecked.
#[derive(Debug, Default)]
pub struct Inventory {
    pub protocol: String,
    /// Whether its calls repeat marked arguments as headers.
    pub takes_headers: bool,
    pub instructions: Option<String>,
    /// Each as text, so that a bad one costs only itself.
    pub tools: Vec<Box<RawValue>>,
    pub offers: Offers,
    /// Why a list other than the tools is incomplete.
    pub problems: Vec<String>,
}

/// What a server offers besides tools.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Offers {
    pub prompts: Vec<Box<RawValue>>,
    pub resources: Vec<Box<RawValue>>,
    pub templates: Vec<Box<RawValue>>,
    /// Not every resource that can be read is listed.
    pub reads_resources: bool,
    pub completes: bool,
}

impl Connection {
    pub async fn inventory(&self) -> Result<Inventory, StartError> {
        let limit = self.config.timeouts.startup;
        let too_slow = StartError::Timeout { limit, stderr: String::new() };
        let tools = timeout(limit, self.tools()).await.unwrap_or(Err(too_slow))?;

        let has = &self.info.capabilities;
        let reads_resources = has.resources.is_some();
        let (prompts, resources, templates) = tokio::join!(
            self.offers(has.prompts.is_some(), "prompts/list", "prompts"),
            self.offers(reads_resources, "resources/list", "resources"),
            self.offers(reads_resources, "resources/templates/list", "resourceTemplates"),
        );
        Ok(Inventory {
            protocol: self.info.protocol_version.to_string(),
            takes_headers: !self.has_process && self.era() == Era::Modern,
            instructions: self.info.instructions.clone(),
            tools,
            problems: [prompts.1, resources.1, templates.1].into_iter().flatten().collect(),
            offers: Offers {
                prompts: prompts.0,
                resources: resources.0,
                templates: templates.0,
                reads_resources,
                // The first revision had completions, but no capability for them.
                completes: has.completions.is_some()
                    || self.info.protocol_version.as_str() < "2025",
            },
        })
    }

    async fn tools(&self) -> Result<Vec<Box<RawValue>>, StartError> {
        let mut tools = Vec::new();
        match self.pages("tools/list", "tools", MAX_TOOLS, &mut tools).await {
            Ok(()) => Ok(tools),
            // A server may offer only prompts or resources.
            Err(CallError::Failed(_)) if self.info.capabilities.tools.is_none() => Ok(tools),
            Err(CallError::NotSent(cause @ StartError::Login(_))) => Err(cause),
            Err(error) => Err(StartError::Listing(error.to_string())),
        }
    }

    /// As much of a list as can be had, and why that is not all.
    async fn offers(
        &self,
        is_declared: bool,
        method: &str,
        key: &str,
    ) -> (Vec<Box<RawValue>>, Option<String>) {
        let mut items = Vec::new();
        if !is_declared {
            return (items, None);
        }
        let cause =
            match timeout(OFFERS_WAIT, self.pages(method, key, MAX_OFFERS, &mut items)).await {
                Ok(outcome) => outcome.err().map(|error| error.to_string()),
                Err(_) => Some(format!("it took over {} s", OFFERS_WAIT.as_secs())),
            };
        items.truncate(MAX_OFFERS);
        let problem = cause.map(|cause| format!("{method} stopped after {}: {cause}", items.len()));
        (items, problem)
    }

    async fn pages(
        &self,
        method: &str,
        key: &str,
        most: usize,
        items: &mut Vec<Box<RawValue>>,
    ) -> Result<(), CallError> {
        let (mut params, mut cursors, mut bytes) = (json!({}), HashSet::new(), 0);
        let no_list = |_| CallError::Refused(format!("its `{key}` is not a list"));
        loop {
            let request = CustomRequest::new(method, Some(params));
            let page = match self.request(request, 2 * self.config.timeouts.startup, None).await {
                Err(CallError::Failed(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                    return Ok(());
                }
                page => page?,
            };
            bytes += page.bytes();
            let list = page.text(key).unwrap_or("[]");
            items.extend(serde_json::from_str::<Vec<_>>(list).map_err(no_list)?);
            if items.len() > most || bytes > MAX_BYTES {
                let limits = format!("{most} {key} or {} MiB", MAX_BYTES >> 20);
                return Err(CallError::Refused(format!("they are over the limit of {limits}")));
            }
            // Even an empty cursor is one, but a cursor that comes again leads in a circle.
            match page.get::<Value>("nextCursor").filter(|cursor| cursors.insert(cursor.clone())) {
                Some(cursor) => params = json!({ "cursor": cursor }),
                None => return Ok(()),
            }
        }
    }
}
