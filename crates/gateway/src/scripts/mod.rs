//! `run_script`, and saved scripts. Each of a script's calls takes the one call path.

mod ledger;
mod saved;

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use serde_json::{Value, json};
use toolsift_config::MAX_SCRIPT_BYTES;
use toolsift_downstream::{Caller, Origin};
use toolsift_script::{Outcome, Request, Script};
use toolsift_store::Kind;

use crate::{
    CallFailure, CallRequest, Gateway, SearchRequest, ToolResult,
    call::Reader,
    naming::is_under,
    recorder::Fault,
    results::{Contract, document},
};
pub(crate) use ledger::Ledger;

const CUT_CHARACTER: &str = ". A string is cut within a character: use its toWellFormed()";

impl Gateway {
    /// The arguments of `request` are the script's `params`. Its route, origin and approval hold
    /// for each of the script's calls.
    pub async fn run_script(
        self: &Arc<Self>,
        code: &str,
        request: &CallRequest,
    ) -> Result<ToolResult, CallFailure> {
        let mut record = self.record(Kind::Script, crate::tools::RUN_SCRIPT, request.reader);
        record.arguments(&code);
        let mut result = self.execute(code, request).await;
        if let Ok(result) = &mut result {
            let contract = Contract::budget(&self.published.current().settings, request.reader);
            record.unshaped(result, request.route);
            self.shape(result, &contract).await;
        }
        record.finish(&result);
        result
    }

    /// Boxed, since a script may call a saved one.
    pub(crate) fn execute<'a>(
        self: &'a Arc<Self>,
        code: &'a str,
        request: &'a CallRequest,
    ) -> BoxFuture<'a, Result<ToolResult, CallFailure>> {
        async move {
            let settings = self.published.current().settings.clone();
            if !settings.scripts.is_enabled {
                return Err(CallFailure::NoScripts);
            } else if request.origin.retry.contains_key("requestState") {
                return Err(CallFailure::Stale);
            } else if code.len() > MAX_SCRIPT_BYTES {
                return Err(CallFailure::LongScript);
            }
            let own = || Arc::new(Ledger::new(settings.scripts.max_calls));
            let ledger = request.ledger.clone().unwrap_or_else(own);
            // A saved script has its real values back, and must not pass them on to be seen.
            let params = settings.masker.mask(&request.arguments.to_string()).into_owned();
            let requests_left = &ledger.requests_left;
            let script = Script { code, params, limits: settings.limits(), requests_left };
            let Outcome { log, result, is_literal } =
                script.run(|it| self.serve_script(it, request, &ledger)).await;

            let account = || settings.masker.mask(&ledger.account()).into_owned();
            let mut reply = match (result, request.reader) {
                (Ok(value), Reader::Script) if is_literal => {
                    return Ok(ToolResult::literal(&value));
                }
                (Ok(value), Reader::Script) => return Ok(ToolResult::text(&value)),
                (Err(cause), Reader::Script) => return Ok(ToolResult::error(cause)),
                (Ok(value), _) if value.is_empty() && log.is_empty() => ToolResult::text(&format!(
                    "The script logged and returned nothing.\n{}",
                    account()
                )),
                (Ok(value), _) if value.is_empty() => ToolResult::text(&log[..log.len() - 1]),
                (Ok(value), _) => ToolResult::text(&(log + &value)),
                (Err(cause), _) => {
                    let (account, cause) = (account(), cause.to_string());
                    let cause = cause.trim_end_matches('.');
                    let mut reply =
                        ToolResult::error(format!("The script failed: {cause}.\n{account}"));
                    if !log.is_empty() {
                        let mut log = ToolResult::text(&log);
                        self.shape(&mut log, &Contract::budget(&settings, request.reader)).await;
                        reply.append(&format!("It logged:\n{}", log.document().text.trim_end()));
                    }
                    reply
                }
            };
            reply.notes.extend(ledger.notes());
            Ok(reply)
        }
        .boxed()
    }

    async fn serve_script(
        self: &Arc<Self>,
        Request { kind, json }: Request,
        script: &CallRequest,
        ledger: &Arc<Ledger>,
    ) -> Result<String, String> {
        let body: Value = serde_json::from_str(&json).map_err(|cause| {
            // JSON.stringify writes such an escape for nothing else.
            let remedy = if json.contains(r"\ud") { CUT_CHARACTER } else { "" };
            format!("Not sent: the arguments cannot be read ({cause}){remedy}")
        })?;
        self.follow_config().await;
        match kind.as_str() {
            "search" => {
                let request = SearchRequest::parse(body).map_err(|error| error.to_string())?;
                let reply = self.search_for(Reader::Script, request).await;
                let hits = reply.map_err(|error| error.to_string())?.hits;
                let snapshot = self.published.current();
                let tools = hits.iter().filter_map(|name| snapshot.catalog().find(name));
                let tools = tools.map(|tool| {
                    let it = tool.definition();
                    json!({ "name": tool.name, "description": it["description"], "inputSchema": it["inputSchema"] })
                });
                Ok(snapshot.settings.masker.mask(&Value::from_iter(tools).to_string()).into_owned())
            }
            "read" => {
                let handle = body["handle"].as_str().unwrap_or_default();
                let record = self.record(Kind::Read, handle, Reader::Script);
                let stored = self.stored(handle).await;
                record.end(stored.as_ref().map_or_else(Fault::outcome, |_| "ok"));
                let stored = stored.map_err(|error| error.to_string())?;
                Ok(if body["raw"] == true {
                    json!(stored.text).to_string()
                } else {
                    document::json(&stored)
                })
            }
            _ => self.call_for_script(body, script, ledger).await,
        }
    }

    async fn call_for_script(
        self: &Arc<Self>,
        mut body: Value,
        script: &CallRequest,
        ledger: &Arc<Ledger>,
    ) -> Result<String, String> {
        let name = self.spelled(body["name"].as_str().unwrap_or_default()).await;
        let call = CallRequest::new(name, body["arguments"].take()).map_err(|it| it.to_string())?;
        // The reports of several calls would not add up to one that only rises.
        let caller = Caller { wants_progress: false, ..script.origin.caller.clone() };
        let call = CallRequest {
            route: if script.route == crate::Route::ReadOnly { script.route } else { call.route },
            approves_all: script.approves_all,
            reader: Reader::Script,
            origin: Origin { caller, meta: script.origin.meta.clone(), ..Origin::default() },
            ledger: Some(ledger.clone()),
            ..call
        };
        let (name, entry) = (call.name.clone(), ledger.open(&call));
        let mut result = self.call_asking(call).await;
        ledger.close(entry, &mut result);
        let result = result.map_err(|failure| self.masked(&failure.to_string()))?;
        match body["raw"] == true {
            _ if result.is_error() => Err(format!("{name}: {}", result.document().text)),
            true => Ok(result.json()),
            false => Ok(result.value()),
        }
    }

    /// The tool that `name` means, where `_` may stand for `-`.
    async fn spelled(&self, name: &str) -> String {
        if self.has_tool(name) {
            return name.to_owned();
        }
        let (plain, snapshot) = (|name: &str| name.replace('-', "_"), self.published.current());
        let wanted = plain(name);
        let mut servers = snapshot.servers.iter().filter(|it| is_under(&wanted, &plain(&it.name)));
        let Some(server) = servers.next().cloned() else { return name.to_owned() };
        drop(snapshot);
        if let (None, Some(link)) = (&server.listing, &server.link) {
            let _ = link.server.prepare().await;
        }
        let snapshot = self.published.current();
        let mut alike = snapshot.catalog().tools.iter().filter(|tool| plain(&tool.name) == wanted);
        match (alike.next(), alike.next()) {
            (Some(only), None) => only.name.to_string(),
            // Under its server's real name, it gets that server's reason.
            (None, _) => format!("{}{}", server.name, &name[server.name.len()..]),
            _ => name.to_owned(),
        }
    }
}
