//! Taking imports back, newest first.

use std::path::PathBuf;

use super::{
    ImportError, Undone,
    change::Change,
    document::Document,
    ours::Ours,
    record::{Edited, Record},
    secrets::SecretsFile,
};
use crate::{Environment, Paths, client::same_file};

/// Restores the clients' `files`, or without any, every client's file and our config.
pub fn undo(
    files: &[PathBuf],
    paths: &Paths,
    environment: &Environment,
) -> Result<Vec<Undone>, ImportError> {
    let config = environment.cwd.join(&paths.config_file);
    let is_wanted = |edited: &Edited| {
        let is_named = |file: &PathBuf| same_file(&environment.cwd.join(file), &edited.path);
        files.is_empty() || edited.path != config && files.iter().any(is_named)
    };
    let mut undone: Vec<Undone> = Vec::new();
    for mut record in Record::all(paths, &config)?.into_iter().rev() {
        let mut is_exact = true;
        // Our config comes last, so that each server is somewhere all the time.
        for edited in record.files.iter().rev().filter(|edited| is_wanted(edited)) {
            let exact = restore(&record, edited, environment)?;
            is_exact &= exact;
            match undone.iter_mut().find(|known| known.path == edited.path) {
                Some(known) => known.exact &= exact,
                None => undone.push(Undone { path: edited.path.clone(), exact }),
            }
        }
        record.files.retain(|edited| !is_wanted(edited));
        if files.is_empty() { record.discard(is_exact)? } else { record.save()? }
    }
    Ok(undone)
}

/// Returns whether the file is now exactly as it was.
fn restore(
    record: &Record,
    edited: &Edited,
    environment: &Environment,
) -> Result<bool, ImportError> {
    let reverse = record.reverse(edited)?;
    let original = Change { before: reverse.after.clone(), ..reverse.clone() }.source()?;
    let (imported, mut file) = (reverse.source()?, Change::open(&edited.path)?);
    let is_ours = edited.path == record.config;
    // A client's file that is gone would take its servers with it.
    let is_exact = [&reverse.before, &reverse.after, &None].contains(&&file.before);
    if is_exact {
        file.after = reverse.after;
    } else {
        let (before, after) = (Document::parse(&original)?, Document::parse(&imported)?);
        if is_ours {
            let mut ours = Ours::open(&edited.path, environment)?;
            take_back_from_config(&mut ours, &before, &after);
            ours.finish(environment)?;
            file = ours.file;
        } else {
            let mut document = Document::parse(&file.source()?)?;
            give_back_to_client(&mut document, edited, &before);
            file.set_text(&document.text());
        }
    }
    file.commit()?;
    if is_ours {
        let mut secrets = SecretsFile::beside(&edited.path)?;
        secrets.prune(&imported.text, &Change::open(&edited.path)?.source()?.text);
        secrets.commit()?;
    }
    Ok(is_exact)
}

fn give_back_to_client(now: &mut Document, edited: &Edited, before: &Document) {
    for path in &edited.removed {
        // One that was set up again since is the newer.
        if let (Some(server), None) = (before.get(path), now.get(path)) {
            now.set(path, server);
        }
    }
    for path in &edited.entries {
        match (before.get(path), path.last()) {
            (Some(earlier), _) => now.set(path, earlier),
            (None, name) => {
                now.remove(path);
                let allowed = now.get(&["mcp", "allowed"]).and(name);
                allowed.inspect(|name| now.pull(&["mcp", "allowed"], name));
            }
        }
    }
}

/// A server that was edited since is the user's now, and stays.
fn take_back_from_config(ours: &mut Ours, before: &Document, after: &Document) {
    for key in after.keys(&["servers"]) {
        let path = ["servers", &key];
        if before.get(&path).is_none() && ours.document.get(&path) == after.get(&path) {
            ours.remove(&key);
        }
    }
    for profile in after.keys(&["profiles"]) {
        let (path, servers) = (["profiles", &profile], ["profiles", &profile, "servers"]);
        let had_all = before.get(&path).is_some() && before.get(&servers).is_none();
        let earlier = match had_all {
            true => before.keys(&["servers"]),
            false => before.list(&servers).unwrap_or_default(),
        };
        for key in after.list(&servers).unwrap_or_default() {
            if !earlier.contains(&key) {
                ours.document.pull(&servers, &key);
            }
        }
        if before.get(&path).is_none() && ours.document.list(&servers) == Some(Vec::new()) {
            ours.document.remove(&path);
        }
    }
}
