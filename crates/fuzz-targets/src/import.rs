//! A client's file, imported and restored in a scratch home.

use std::{fs, slice};

use toolsift_config::{
    Client, Config, Environment, Launch, Paths, ServerConfig,
    import::{Fate, Invocation, Plan, undo},
};

use crate::config::{SECRET, client_for, confined, home};

pub fn and_undo(text: &str) {
    let (text, (home, environment)) = (confined(text), home());
    let client = Some(client_for(&text)).filter(|client: &&Client| client.name != "codex");
    let environment = Environment { client, ..environment };
    let (file, paths) = (home.path().join("theirs"), Paths::discover(&environment).expect("set"));
    fs::write(&file, &text).expect("a scratch file");
    let Ok(before) = Config::load(&file, &environment) else { return };
    let invocation = Invocation { binary: "toolsift".into(), config: None };
    let plan = || Plan::new(slice::from_ref(&file), &invocation, &paths, &environment);
    let Ok(mut first) = plan() else { return };
    if first.is_empty() {
        return;
    }
    first.apply().expect("a plan can be applied");

    let left = Config::load(&file, &environment).expect("their file still loads");
    let ours = Config::load(&paths.config_file, &environment).expect("our file loads");
    let written = fs::read_to_string(&paths.config_file).expect("our file");
    assert!(!written.contains(SECRET) || text.contains(SECRET), "a variable's value is stored");
    let reports = first.files.iter().filter(|report| report.project.is_none());
    for report in reports.flat_map(|report| &report.servers) {
        let now = match &report.fate {
            Fate::Move { key, .. } => invocation_of(&ours, key),
            Fate::Stay { .. } => invocation_of(&left, &report.name),
        };
        if let Some(was) = invocation_of(&before, &report.name) {
            assert_eq!(now, Some(was), "{report:?}\n{written}");
        }
    }
    assert!(plan().expect("it can be imported again").is_empty(), "a second import changes more");

    undo(&[], &paths, &environment).expect("an import can be undone");
    assert_eq!(fs::read_to_string(&file).expect("their file"), text);
}

/// What the server `key` is started with, if it can be.
fn invocation_of(config: &Config, key: &str) -> Option<Vec<String>> {
    let ServerConfig { launch, .. } = config.servers.iter().find(|server| server.key == key)?;
    let (first, args, settings) = match launch.as_ref().ok()? {
        Launch::Stdio(program) => (program.command.as_str(), &program.args[..], &program.env),
        Launch::Http(remote) => (remote.url.expose(), &[][..], &remote.headers),
    };
    let args = args.iter().map(|arg| arg.expose().to_owned());
    let settings = settings.iter().map(|(name, value)| format!("{name}={}", value.expose()));
    Some([first.to_owned()].into_iter().chain(args).chain(settings).collect())
}
