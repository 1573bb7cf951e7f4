use std::{collections::HashSet, fs, path::PathBuf, process::ExitCode};

use anyhow::{Result, anyhow};
use serde_json::json;
use toolsift_config::safe_name;
use toolsift_gateway::Scope;
use toolsift_shape::{text::count, typescript};

use crate::{context::Context, output};

/// By this a later run knows which files it may remove.
const HEADING: &str = "// Written by `toolsift types`.\n";

#[derive(clap::Args)]
pub struct Types {
    /// Where to write servers/<server>/<tool>.ts
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Use the files of `index --export` in place of the config's servers
    #[arg(long, value_name = "DIR")]
    catalog: Option<PathBuf>,
    /// Print the paths as JSON
    #[arg(long)]
    json: bool,
}

impl Types {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let gateway = context.gateway_on(self.catalog.as_deref())?;
        output::list_with_progress(&gateway, Scope::Missing).await;
        let root = self.folder.join("servers");
        let entries = |folder: &PathBuf| {
            folder.read_dir().into_iter().flatten().flatten().map(|it| it.path())
        };
        for old in entries(&root).flat_map(|server| entries(&server)) {
            if fs::read_to_string(&old).is_ok_and(|text| text.starts_with(HEADING)) {
                fs::remove_file(&old)
                    .map_err(|cause| anyhow!("cannot remove {}: {cause}", old.display()))?;
            }
        }

        let (mut written, mut taken) = (Vec::new(), HashSet::new());
        for (server, full_name, definition) in gateway.definitions() {
            let tool = full_name.strip_prefix(&format!("{server}__")).unwrap_or(&full_name);
            let mut stem = safe_name(tool);
            stem.truncate(200);
            // Some file systems ignore case.
            while !taken.insert(format!("{server}/{stem}").to_lowercase()) {
                stem.push('_');
            }
            let (folder, text) =
                (root.join(&server), typescript(&server, tool, &full_name, &definition));
            let path = folder.join(format!("{stem}.ts"));
            let write = fs::create_dir_all(&folder)
                .and_then(|()| fs::write(&path, HEADING.to_owned() + &text));
            write.map_err(|cause| anyhow!("cannot write {}: {cause}", path.display()))?;
            written.push(path.display().to_string());
        }
        match self.json {
            true => output::print_json(&format!("{:#}", json!(written)))?,
            false => output::say(&format!(
                "Wrote {} under {}",
                count(written.len(), "file"),
                root.display()
            )),
        }
        Ok(ExitCode::SUCCESS)
    }
}
