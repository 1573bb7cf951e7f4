//! The one call path: resolve, authorise, check the arguments, send, shape, record.

mod approval;
mod check;
mod failure;
mod recheck;
mod relax;
mod request;
mod result;

use std::sync::Arc;

use rmcp::model::ErrorCode;
use toolsift_downstream::{Call, CallError};
use toolsift_shape::{
    Signature,
    text::{clip, one_line},
};
use toolsift_store::Kind;

use crate::{
    Gateway,
    access::Names,
    catalog::Entry,
    naming::is_under,
    snapshot::{Health, ServerEntry, Snapshot},
};
pub(crate) use check::Checker;
pub use failure::CallFailure;
use failure::shown;
use recheck::needs_live_listing;
pub use request::{CallRequest, Reader, Route};
pub use result::ToolResult;

const NEAR_NAMES: usize = 3;
const NEAR_NAME_TOKENS: usize = 100;
const LONGEST_NAME: usize = 400;

impl Gateway {
    pub async fn call(
        self: &Arc<Self>,
        request: &mut CallRequest,
    ) -> Result<ToolResult, CallFailure> {
        let mut record = self.record(Kind::Call, &request.name, request.reader);
        record.arguments(&request.arguments);
        let result = async {
            self.published.current().settings.masker.unmask(&mut request.arguments)?;
            let contract = self.contract(request).await?;
            let mut result = self.send(request).await?;
            record.unshaped(&result, request.route);
            self.shape(&mut result, &contract).await;
            Ok(result)
        };
        let result = result.await;
        record.finish(&result);
        result
    }

    pub fn masked(&self, text: &str) -> String {
        self.published.current().settings.masker.mask(text).into_owned()
    }

    async fn send(self: &Arc<Self>, request: &CallRequest) -> Result<ToolResult, CallFailure> {
        let mut snapshot = self.published.current();
        let (tool, _) = match self.admit(&snapshot, request) {
            Err(refusal @ (CallFailure::Denied(_) | CallFailure::NotReadOnly(_))) => {
                return Err(refusal);
            }
            Err(refusal) => {
                snapshot = Box::pin(self.second_look(&snapshot, &request.name, refusal)).await?;
                self.admit(&snapshot, request)?
            }
            Ok((_, server)) if needs_live_listing(server, request) && !has_live_listing(server) => {
                let link = server.link.as_ref().ok_or_else(|| unavailable(server))?;
                Box::pin(link.server.prepare()).await.map_err(|cause| down(server, &cause))?;
                snapshot = self.published.current();
                self.admit(&snapshot, request)?
            }
            Ok(admitted) => admitted,
        };
        // Last, so that nobody is asked about a call that would be refused.
        check_approval(&snapshot, tool, request)?;
        if let Some(script) = snapshot.saved_script(tool) {
            drop(snapshot);
            return Box::pin(self.run_saved(script, request)).await;
        }
        // A long call must not keep other servers from stopping once the config drops them.
        let (tool, server) = (&tool.clone(), &snapshot.servers[tool.server].clone());
        drop(snapshot);
        let Some(link) = &server.link else { return Err(unavailable(server)) };
        let call = Call {
            method: "tools/call",
            params: &[
                ("name", &tool.tool().name.as_str().into()),
                ("arguments", &request.arguments),
            ],
            definition: Some(&tool.tool().definition),
            origin: &request.origin,
            may_go: &|| self.recheck(server, request).is_ok(),
        };
        let answer = link.server.call(&call).await;
        if let Err(CallError::Withdrawn) = answer {
            self.recheck(server, request)?;
        }
        let mut answer = answer.map_err(|error| self.explain(error, tool, server))?;
        let snapshot = self.published.current();
        self.links.secure(&snapshot, &server.name, &mut answer.result, "content");
        let mut result =
            ToolResult::read(snapshot.settings.masker.mask_result(answer.result), &server.name)?;
        if answer.restarted && !result.wants_input() {
            result.notes.push(format!(
                "Note: {} has restarted since its last call, so any state that it held is gone.",
                server.name
            ));
        }
        Ok(result)
    }

    /// Resolves the name, authorises the route, and checks the arguments.
    fn admit<'a>(
        &self,
        snapshot: &'a Snapshot,
        request: &CallRequest,
    ) -> Result<(&'a Entry, &'a ServerEntry), CallFailure> {
        let catalog = snapshot.catalog();
        let name = &request.name;
        let Some(tool) = catalog.find(name) else {
            // A tool that the policy denies is not in the catalogue at all.
            let is_denied = snapshot.servers.iter().any(|server| {
                let tool = name.strip_prefix(&server.name).filter(|_| is_under(name, &server.name));
                tool.is_some_and(|tool| {
                    !Names([name, &format!("{}{tool}", server.key)])
                        .are_allowed(&snapshot.settings.policy)
                })
            });
            return Err(if is_denied {
                CallFailure::Denied(clip(&one_line(name), LONGEST_NAME))
            } else {
                unknown(snapshot, name)
            });
        };
        if request.route == Route::ReadOnly && !catalog.access(tool).is_read_only {
            return Err(CallFailure::NotReadOnly(name.clone()));
        }
        let problems = match request.route {
            Route::Passthrough => Vec::new(),
            _ => catalog.checker(tool).problems(&request.arguments),
        };
        if !problems.is_empty() {
            let (tool, signature) = (request.name.clone(), self.signature(tool));
            return Err(CallFailure::BadArguments { tool, problems, signature });
        }
        Ok((tool, &snapshot.servers[tool.server]))
    }

    /// The cache may be cold or out of date, so the server itself has the last word on a
    /// refusal. The call was about to start it anyway.
    async fn second_look(
        &self,
        snapshot: &Snapshot,
        name: &str,
        refusal: CallFailure,
    ) -> Result<Arc<Snapshot>, CallFailure> {
        let owners: Vec<&ServerEntry> = match snapshot.catalog().find(name) {
            Some(tool) if has_live_listing(&snapshot.servers[tool.server]) => vec![],
            Some(tool) => vec![&snapshot.servers[tool.server]],
            None => {
                snapshot.servers.iter().map(|s| &**s).filter(|s| is_under(name, &s.name)).collect()
            }
        };
        let mut verdict = refusal;
        for server in owners.into_iter().filter(|server| !server.runs_scripts) {
            let Some(link) = &server.link else {
                verdict = unavailable(server);
                continue;
            };
            match link.server.prepare().await {
                Ok(()) if self.has_tool(name) => {
                    return Ok(self.published.current());
                }
                Ok(()) => verdict = unknown(&self.published.current(), name),
                Err(cause) if server.listing.is_none() => verdict = down(server, &cause),
                Err(_) => {}
            }
        }
        Err(verdict)
    }

    fn explain(&self, error: CallError, tool: &Entry, server: &ServerEntry) -> CallFailure {
        let mut failure = CallFailure::of(error, &server.name);
        if let CallFailure::Failed { error, signature, .. } = &mut failure {
            *signature = (error.code == ErrorCode::INVALID_PARAMS).then(|| self.signature(tool));
        }
        failure
    }

    fn signature(&self, tool: &Entry) -> String {
        let tokens = self.published.current().settings.search.reply_tokens * 3 / 4;
        Signature::new(&tool.name, &tool.definition()).within(tokens).text
    }
}

fn check_approval(
    snapshot: &Snapshot,
    tool: &Entry,
    request: &CallRequest,
) -> Result<(), CallFailure> {
    if snapshot.catalog().access(tool).needs_approval
        && !request.is_approved
        && !request.approves_all
    {
        return Err(CallFailure::NeedsApproval(request.name.clone()));
    }
    Ok(())
}

/// A server that was listed and then stopped may have been upgraded since.
fn has_live_listing(server: &ServerEntry) -> bool {
    let is_connected = server.link.as_ref().is_some_and(|link| link.server.is_connected());
    server.runs_scripts || (matches!(server.health, Health::Up) && is_connected)
}

fn unknown(snapshot: &Snapshot, name: &str) -> CallFailure {
    if let Some(tool) = snapshot.catalog().withheld.iter().find(|tool| *tool.name == *name) {
        let reason = snapshot.servers[tool.server].why_withheld();
        return CallFailure::Withheld { tool: name.to_owned(), reason };
    }
    let near = snapshot
        .catalog()
        .near(name, NEAR_NAMES)
        .map(|tool| Signature::new(&tool.name, &tool.definition()).brief(NEAR_NAME_TOKENS).text);
    CallFailure::UnknownTool { name: clip(&one_line(name), LONGEST_NAME), near: near.collect() }
}

fn down(server: &ServerEntry, cause: &dyn ToString) -> CallFailure {
    CallFailure::Down { server: server.name.clone(), reason: shown(cause) }
}

pub(crate) fn unavailable(server: &ServerEntry) -> CallFailure {
    down(server, &server.trouble().unwrap_or("it is only an exported file".to_owned()))
}
