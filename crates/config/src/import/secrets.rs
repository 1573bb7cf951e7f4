//! Keeping literal credentials out of the config, in a private env file beside it.

use std::{collections::BTreeMap, path::Path};

use super::{ImportError, change::Change};
use crate::{
    ConfigError, Redactor, env_file,
    secret::names_a_secret,
    server::{Draft, is_basic},
    variables::{DEEPEST, Part, escape, parts, references, variable_name},
};

const PREFIX: &str = "TOOLSIFT_SECRET_";
const HEADING: &str = "# Credentials for toolsift's config. Keep this file private.\n";

pub(super) type Variables = BTreeMap<String, String>;

pub(super) struct SecretsFile {
    pub file: Change,
    text: String,
    values: Variables,
}

impl SecretsFile {
    pub fn beside(config: &Path) -> Result<Self, ConfigError> {
        let file = Change::open(&config.with_extension("secrets.env"))?;
        let source = file.source()?;
        let values = env_file::parse(&source)?.into_iter().collect();
        Ok(Self { file, text: source.text, values })
    }

    pub fn holds(&self, variables: &Variables) -> bool {
        variables
            .iter()
            .all(|(name, value)| self.values.get(name) == Some(&value.replace('\r', "")))
    }

    pub fn has_room_for(&self, variables: &Variables) -> bool {
        self.holds(variables) || variables.keys().all(|name| !self.values.contains_key(name))
    }

    pub fn add(&mut self, variables: Variables) {
        for (name, value) in variables {
            let value = value.replace('\r', "");
            if self.values.insert(name.clone(), value.clone()).is_none() {
                let quoted = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
                let opening = match self.text.chars().next_back() {
                    None => HEADING,
                    Some('\n') => "",
                    Some(_) => "\n",
                };
                self.text += &format!("{opening}{name}=\"{quoted}\"\n");
                self.file.set_text(&self.text);
            }
        }
    }

    /// Drops the values that the config's `old` text used and its `new` text does not.
    pub fn prune(&mut self, old: &str, new: &str) {
        let is_dropped = |name: &str| is_ours(name) && references(new).all(|kept| kept != name);
        let dropped: Vec<&str> = references(old).filter(|name| is_dropped(name)).collect();
        let is_kept =
            |line: &&str| line.split_once('=').is_none_or(|(name, _)| !dropped.contains(&name));
        let text: String = self.text.split_inclusive('\n').filter(is_kept).collect();
        if text == HEADING && !new.contains(&self.name()) {
            self.file.after = None;
        } else if text != self.text {
            self.file.set_text(&text);
        }
        self.text = text;
    }

    pub fn name(&self) -> String {
        self.file.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn commit(&self) -> Result<(), ImportError> {
        #[cfg(unix)]
        if self.file.is_needed() && self.file.before.is_some() {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o600);
            std::fs::set_permissions(&self.file.path, private)
                .map_err(super::unwritable(&self.file.path))?;
        }
        Ok(self.file.commit()?)
    }
}

pub(super) fn is_ours(variable: &str) -> bool {
    variable.starts_with(PREFIX)
}

/// `draft` under `key`, with a reference for all that may be a credential, and their values.
pub(super) fn extract(draft: &Draft, key: &str) -> (Draft, Variables) {
    let mut redactor = Redactor::default();
    redactor.hide_arguments(&draft.args);
    redactor.hide_arguments(&Vec::from_iter(draft.command.split(' ').map(str::to_owned)));
    for arg in &draft.args {
        // As in `sh -c "TOKEN=… server"`.
        redactor.hide_arguments(&Vec::from_iter(arg.split(' ').map(str::to_owned)));
    }
    draft.url.iter().for_each(|url| redactor.hide_url(url));
    let mut extractor = Extractor { key, redactor, variables: Variables::new() };
    let mut draft = Draft { key: key.to_owned(), ..draft.clone() };
    draft.rewrite(|name, template| extractor.rewrite(name, template, DEEPEST));
    (draft, extractor.variables)
}

struct Extractor<'a> {
    key: &'a str,
    /// Knows the credentials in the command line and the address.
    redactor: Redactor,
    variables: Variables,
}

impl Extractor<'_> {
    fn rewrite(&mut self, setting: &str, template: &str, levels: usize) -> String {
        let rewrite = |part| match part {
            Part::Literal(text) if self.is_secret(setting, &text) => self.store(setting, text),
            Part::Literal(text) => escape(&text),
            Part::Reference(reference) => match reference.split_once(":-") {
                Some((name, default)) if levels > 0 => {
                    let setting = if names_a_secret(name) { name } else { setting };
                    format!("${{{name}:-{}}}", self.rewrite(setting, default, levels - 1))
                }
                _ => format!("${{{reference}}}"),
            },
        };
        parts(template).into_iter().map(rewrite).collect()
    }

    /// In doubt it is one: a value that is moved for nothing still works.
    fn is_secret(&self, setting: &str, text: &str) -> bool {
        let mut redactor = self.redactor.clone();
        redactor.hide_url(text);
        match setting {
            "client_id" => return false,
            "command" => {}
            "arg" | "url" if text.split(['=', ':', ' ', '/']).any(is_like_a_key) => return true,
            // As in `docker run -e NAME=value`.
            "arg" => match text.split_once('=') {
                Some((name, value)) if name == variable_name(name) => {
                    redactor.hide_setting(name, value)
                }
                _ => {}
            },
            "url" => {}
            _ if is_basic(setting) || matches!(text.trim(), "Bearer" | "Basic" | "token") => {}
            _ => redactor.hide_setting(setting, text),
        }
        redactor.redact(text) != text
    }

    fn store(&mut self, setting: &str, value: String) -> String {
        let mut name = variable_name(&format!("{PREFIX}{}_{setting}", self.key));
        if self.variables.contains_key(&name) {
            name = format!("{name}_{}", self.variables.len() + 1);
        }
        self.variables.insert(name.clone(), value);
        format!("${{{name}}}")
    }
}

fn is_like_a_key(word: &str) -> bool {
    word.len() >= 16
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+".contains(c))
        && word.contains(|c: char| c.is_ascii_digit())
}
