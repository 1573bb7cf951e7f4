//! Reading a server's tools, page by page.

use std::collections::HashSet;

use rmcp::model::{CustomRequest, ErrorCode};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::time::timeout;

use crate::{CallError, Era, StartError, connection::Connection};

const MAX_TOOLS: usize = 50_000;
const MAX_BYTES: usize = 256 << 20;

/// What a server offers, unchecked.
#[derive(Debug)]
pub struct Inventory {
    pub protocol: String,
    /// Whether its calls repeat marked arguments as headers.
    pub takes_headers: bool,
    pub instructions: Option<String>,
    /// Each as text, so that a bad one costs only itself.
    pub tools: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Option<Vec<Box<RawValue>>>,
    next_cursor: Option<Value>,
}

impl Connection {
    pub async fn inventory(&self) -> Result<Inventory, StartError> {
        let limit = self.config.timeouts.startup;
        let too_slow = StartError::Timeout { limit, stderr: String::new() };
        Ok(Inventory {
            protocol: self.info.protocol_version.to_string(),
            takes_headers: !self.has_process && self.era() == Era::Modern,
            instructions: self.info.instructions.clone(),
            tools: timeout(limit, self.tools()).await.unwrap_or(Err(too_slow))?,
        })
    }

    async fn tools(&self) -> Result<Vec<Box<RawValue>>, StartError> {
        let (mut tools, mut bytes) = (Vec::new(), 0);
        let mut cursors = HashSet::new();
        let mut params = json!({});
        loop {
            let request = CustomRequest::new("tools/list", Some(params));
            let page = match self.request(request, 2 * self.config.timeouts.startup, None).await {
                Ok(page) => page,
                // A server may offer only prompts or resources.
                Err(CallError::Failed { code, .. })
                    if code == ErrorCode::METHOD_NOT_FOUND.0
                        || self.info.capabilities.tools.is_none() =>
                {
                    return Ok(tools);
                }
                Err(CallError::NotSent(cause @ StartError::Login(_))) => return Err(cause),
                Err(error) => return Err(StartError::Listing(error.to_string())),
            };
            bytes += page.as_str().len();
            let page: Page = serde_json::from_str(page.as_str())
                .map_err(|_| StartError::Listing("its `tools` is not a list".to_owned()))?;
            tools.extend(page.tools.into_iter().flatten());
            if tools.len() > MAX_TOOLS || bytes > MAX_BYTES {
                let limits = format!("{MAX_TOOLS} tools or {} MiB", MAX_BYTES >> 20);
                return Err(StartError::Listing(format!("they are over the limit of {limits}")));
            }
            // Even an empty cursor is one, but a cursor that comes again leads in a circle.
            match page.next_cursor.filter(|cursor| cursors.insert(cursor.to_string())) {
                Some(cursor) => params = json!({ "cursor": cursor }),
                None => return Ok(tools),
            }
        }
    }
}
