//! What an import would do, and doing it.

use std::path::{Path, PathBuf};

use super::{
    FileReport, ImportError, Invocation,
    change::Change,
    document::Document,
    mover::Mover,
    ours::Ours,
    record::{Edited, Origin, Record},
};
use crate::{
    CLIENTS, Client, ConfigError, Environment, Paths,
    client::{ClientFile, Scope, same_file},
};

pub struct Plan {
    pub files: Vec<FileReport>,
    ours: Ours,
    clients: Vec<(Change, Edited)>,
    record: Record,
}

/// A client's file, read whole before anything is planned for it.
pub(super) struct Input {
    pub client: &'static Client,
    pub document: Document,
    pub edited: Edited,
    /// The table of the project that we run in.
    pub here: Option<Vec<String>>,
}

impl Plan {
    /// For the `named` files, or without any, each client's file for all projects.
    pub fn new(
        named: &[PathBuf],
        invocation: &Invocation,
        paths: &Paths,
        environment: &Environment,
    ) -> Result<Self, ImportError> {
        let mut ours = Ours::open(&paths.config_file, environment)?;
        let earlier = Record::all(paths, &ours.file.path)?;
        // Backups that were deleted must not stand in the way of another import.
        let unfinished = earlier.last().and_then(|last| last.unfinished().ok()).unwrap_or_default();
        let mut origins: Vec<Origin> = earlier.into_iter().flat_map(|r| r.profiles).collect();
        let (known_origins, known_servers) = (origins.len(), ours.servers.len());
        let enabled = ours.servers.iter().filter(|server| server.left_out.is_none());
        let keys = enabled.map(|server| server.key.clone());
        let at_first: Vec<String> = keys.filter(|key| !unfinished.contains(key)).collect();
        let (mut files, mut inputs) = (Vec::new(), Vec::new());

        for (path, found_for) in candidates(named, environment.client, environment) {
            let (file, mut input, scopes) = match (read(&path, found_for, environment), found_for) {
                (Ok(read), _) => read,
                (Err(error), None) => return Err(error),
                (Err(error), Some(client)) => {
                    let problem = Some(error.to_string());
                    files.push(FileReport { problem, ..FileReport::new(client, &path, None) });
                    continue;
                }
            };
            let (ours, origins, at_first) = (&mut ours, &mut origins, &at_first);
            let mut mover =
                Mover { ours, origins, at_first, input: &mut input, invocation, environment };
            files.extend(mover.run(&scopes));
            inputs.push((file, input, scopes));
        }
        // An entry without a profile would gain the new servers, whichever client has it.
        if ours.servers.len() > known_servers || !unfinished.is_empty() {
            for (path, client) in candidates(&[], None, environment) {
                if inputs.iter().all(|(file, ..)| !same_file(&file.path, &path)) {
                    inputs.extend(read(&path, client, environment));
                }
            }
            for (_, input, scopes) in &mut inputs {
                let (client, path) = (input.client, input.edited.path.clone());
                let (ours, origins, at_first) = (&mut ours, &mut origins, &at_first);
                let mut mover = Mover { ours, origins, at_first, input, invocation, environment };
                for scope in &*scopes {
                    let Some(profile) = mover.confine(scope) else { continue };
                    let report = FileReport::new(client, &path, scope.project.clone());
                    note_profile(&mut files, report, profile);
                }
            }
        }
        let mut clients = Vec::new();
        for (mut file, input, _) in inputs {
            if !input.edited.entries.is_empty() {
                file.set_text(&input.document.text());
                clients.push((file, input.edited));
            }
        }
        ours.finish(environment)?;
        let mut record = Record::new(paths, &ours.file.path);
        record.profiles = origins.split_off(known_origins);
        Ok(Self { files, ours, clients, record })
    }

    /// The profiles that had no list of servers, and now list those that they had.
    pub fn closed_profiles(&self) -> &[String] {
        &self.ours.closed
    }

    pub fn is_empty(&self) -> bool {
        !self.ours.file.is_needed() && self.clients.iter().all(|(file, _)| !file.is_needed())
    }

    pub fn secrets_file(&self) -> &Path {
        &self.ours.secrets.file.path
    }

    pub fn backups(&self) -> &Path {
        &self.record.folder
    }

    /// Each step needs only those before it, so a run that is cut short loses nothing, and
    /// the next one finds its servers already merged.
    pub fn apply(&mut self) -> Result<(), ImportError> {
        if self.is_empty() {
            return Ok(());
        }
        self.record.keep(&self.ours.file, Edited::new(&self.ours.file.path))?;
        for (file, edited) in &self.clients {
            self.record.keep(file, edited.clone())?;
        }
        self.record.save()?;
        self.ours.secrets.commit()?;
        self.ours.file.commit()?;
        Ok(self.clients.iter().try_for_each(|(file, _)| file.commit())?)
    }
}

fn note_profile(files: &mut Vec<FileReport>, report: FileReport, profile: String) {
    let is_same = |known: &&mut FileReport| {
        known.path == report.path && known.project == report.project && known.profile.is_none()
    };
    match files.iter_mut().find(is_same) {
        Some(known) => known.profile = Some(profile),
        None => files.push(FileReport { profile: Some(profile), ..report }),
    }
}

/// Each file once, with its client if we found it rather than were given it.
fn candidates(
    named: &[PathBuf],
    only: Option<&Client>,
    environment: &Environment,
) -> Vec<(PathBuf, Option<&'static Client>)> {
    let absolute = |path: &PathBuf| environment.cwd.join(path).components().collect();
    let mut all: Vec<(PathBuf, _)> = named.iter().map(|path| (absolute(path), None)).collect();
    for client in CLIENTS.iter().filter(|_| named.is_empty()) {
        if only.is_none_or(|only| only.name == client.name) {
            all.extend(client.files(environment).into_iter().map(|path| (path, Some(client))));
        }
    }
    let is_first = |at: &usize| all[..*at].iter().all(|(path, _)| !same_file(path, &all[*at].0));
    (0..all.len()).filter(is_first).map(|at| all[at].clone()).collect()
}

fn read(
    path: &Path,
    client: Option<&'static Client>,
    environment: &Environment,
) -> Result<(Change, Input, Vec<Scope>), ImportError> {
    let file = Change::open(path)?;
    if file.before.is_none() {
        let cause = std::io::ErrorKind::NotFound.into();
        return Err(ConfigError::Unreadable { path: path.to_owned(), cause }.into());
    }
    let source = file.source()?;
    let document = Document::parse(&source)?;
    let client = client.or_else(|| Client::of(&source, environment));
    let client = client.ok_or_else(|| ImportError::NotAClient(path.to_owned()))?;
    let parsed = ClientFile::parse(client, &source, environment)?;
    let projects = parsed.projects().into_iter().map(Some);
    let scopes = [None].into_iter().chain(projects).map(|project| parsed.scope(project));
    let here = parsed.current_project();
    let input = Input {
        client,
        document,
        edited: Edited::new(path),
        here: here.map(|key| ["projects", key, client.table].map(str::to_owned).to_vec()),
    };
    Ok((file, input, scopes.collect::<Result<_, _>>()?))
}

impl FileReport {
    pub(super) fn new(client: &Client, path: &Path, project: Option<PathBuf>) -> Self {
        let (client, path) = (client.name, path.to_owned());
        Self { client, path, project, profile: None, servers: Vec::new(), problem: None }
    }
}
