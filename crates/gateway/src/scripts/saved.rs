//! Saved scripts, as the tools of a server of their own.

use std::{path::Path, sync::Arc};

use serde_json::Value;
use toolsift_config::{SavedScript, ScriptSettings};
use toolsift_downstream::Inventory;

use crate::{
    CallFailure, CallRequest, Gateway, ToolResult,
    catalog::Entry,
    snapshot::{ServerEntry, Snapshot},
    vet::vet,
};

impl ServerEntry {
    /// It gives way to any of `others` that has its name.
    pub(crate) fn of_scripts(settings: &ScriptSettings, others: &[Self]) -> Option<Self> {
        let mut names = ["scripts", "saved-scripts"].into_iter();
        let name = names.find(|name| others.iter().all(|other| other.name != *name));
        let name = name.filter(|_| !settings.saved.is_empty())?;
        let tools = settings.saved.iter().map(|it| serde_json::value::to_raw_value(&it.definition));
        let listing = vet(Inventory { tools: tools.flatten().collect(), ..Inventory::default() });
        Some(Self { runs_scripts: true, ..Self::listed(name.to_owned(), listing) })
    }
}

impl Snapshot {
    pub(crate) fn saved_script(&self, tool: &Entry) -> Option<SavedScript> {
        let mut saved = self.settings.scripts.saved.iter();
        let runs_scripts = self.servers[tool.server].runs_scripts;
        saved.find(|script| runs_scripts && script.name == tool.tool().name).cloned()
    }
}

impl Gateway {
    /// The tool of the saved script that `path` is, or names.
    pub fn saved_script_at(&self, path: &Path) -> Option<String> {
        let snapshot = self.published.current();
        let server = snapshot.servers.iter().find(|server| server.runs_scripts)?;
        let mut saved = snapshot.settings.scripts.saved.iter();
        let script = saved.find(|script| match path.canonicalize() {
            Ok(file) => script.file.canonicalize().is_ok_and(|own| own == file),
            Err(_) => path == Path::new(&script.name),
        })?;
        Some(format!("{}__{}", server.name, script.name))
    }

    pub(crate) async fn run_saved(
        self: &Arc<Self>,
        script: SavedScript,
        request: &CallRequest,
    ) -> Result<ToolResult, CallFailure> {
        let mut request = request.clone();
        let parameters = script.definition["inputSchema"]["properties"].as_object();
        for (name, parameter) in parameters.into_iter().flatten() {
            if let (None, Some(default)) = (request.arguments.get(name), parameter.get("default")) {
                request.arguments[name] = Value::clone(default);
            }
        }
        self.execute(&script.code, &request).await
    }
}
