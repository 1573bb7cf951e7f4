//! From a client's way of writing variables to ours.

use std::{collections::BTreeMap, path::Path};

use crate::variables::{BUILT_IN, DEEPEST, escape, variable_name};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Literal,
    /// `${NAME}` and `${NAME:-default}`.
    Braces,
    /// Those, `$NAME`, and on Windows `%NAME%`.
    Shell,
    /// `${env:NAME}`, `${workspaceFolder}` and the like.
    Editor,
    /// Those, and `${file:path}`.
    Windsurf,
    /// Those, and `${input:id}` and others that only the editor can fill.
    VsCode,
    /// `{env:NAME}` and `{file:path}`.
    OpenCode,
}

impl Syntax {
    /// How a client that may strip the variable `name` is told to hand it on. The others
    /// hand on their whole environment, or have no references.
    pub fn forwarding(self, name: &str) -> Option<String> {
        match self {
            Self::Shell => Some(format!("${name}")),
            Self::Editor | Self::Windsurf | Self::VsCode => Some(format!("${{env:{name}}}")),
            Self::Braces | Self::OpenCode | Self::Literal => None,
        }
    }
}

pub(crate) struct Translator<'a> {
    pub syntax: Syntax,
    /// Where the client's file is.
    pub folder: &'a Path,
    /// The variables that stand for what only the client can fill, with how it spells each.
    pub inputs: BTreeMap<String, String>,
}

impl Translator<'_> {
    pub fn translate(&mut self, text: &str) -> String {
        self.translate_within(text, DEEPEST)
    }

    /// For a path that starts from the working directory.
    pub fn translate_path(&mut self, text: &str) -> String {
        let path = self.translate(text);
        let is_anchored = path.starts_with(['$', '~', '/']) || Path::new(&path).is_absolute();
        if is_anchored { path } else { format!("${{workspaceFolder}}/{path}") }
    }

    fn translate_within(&mut self, text: &str, levels: usize) -> String {
        let (mut ours, mut literal) = (String::new(), String::new());
        let (mut rest, closings) = (text.chars(), closings(text));
        loop {
            if levels > 0
                && let Some((reference, after)) = self.reference(rest.as_str(), &closings, levels)
            {
                // A `$` just before a reference would escape it.
                ours += &match literal.trim_end_matches('$') {
                    before if before == literal => escape(before),
                    before => format!("{}${{:-{}}}", escape(before), &literal[before.len()..]),
                };
                ours.extend(["${", &reference, "}"]);
                literal.clear();
                rest = after.chars();
            } else if let Some(c) = rest.next() {
                literal.push(c);
            } else {
                return ours + &escape(&literal);
            }
        }
    }

    /// The reference that opens `text`, as we write it between braces, and what follows.
    fn reference<'t>(
        &mut self,
        text: &'t str,
        closings: &BTreeMap<usize, usize>,
        levels: usize,
    ) -> Option<(String, &'t str)> {
        use Syntax::*;
        let opening = if self.syntax == OpenCode { "{" } else { "${" };
        let Some(inside) = text.strip_prefix(opening) else {
            return bare(text).filter(|_| self.syntax == Shell);
        };
        let end = inside.len() - closings.get(&inside.len())?;
        let (written, after) = (&inside[..end], &inside[end + 1..]);
        let ours = match (self.syntax, after_name(written, ":")) {
            (Literal, _) => return None,
            (Braces | Shell, _) => {
                let written = written.trim_prefix("env:");
                match after_name(written, ":-") {
                    None if is_name(written) => written.to_owned(),
                    Some((name, default)) if is_name(name) => {
                        format!("{name}:-{}", self.translate_within(default, levels - 1))
                    }
                    _ => return None,
                }
            }
            (_, Some(("env", name))) if is_name(name) => name.to_owned(),
            (Windsurf | OpenCode, Some(("file", path))) if path.starts_with('~') => written.into(),
            (Windsurf | OpenCode, Some(("file", path))) => {
                format!("file:{}", self.folder.join(path).display())
            }
            (OpenCode, _) => return None,
            _ if written == "pathSeparator" => "/".to_owned(),
            _ if BUILT_IN.contains(&written) => written.to_owned(),
            (VsCode, Some(("input" | "config" | "command" | "workspaceFolder", _))) => {
                let name = variable_name(&format!("vscode_{written}"));
                self.inputs.insert(name.clone(), format!("${{{written}}}"));
                name
            }
            _ => return None,
        };
        Some((ours, after))
    }
}

/// For what follows each `{`, where a reference that opened there would close. Both count
/// from the end of `text`. Searching from each opening would take quadratic time.
fn closings(text: &str) -> BTreeMap<usize, usize> {
    let (mut closings, mut unmatched) = (BTreeMap::new(), Vec::new());
    for (at, brace) in text.rmatch_indices(['{', '}']) {
        if brace == "}" {
            unmatched.push(text.len() - at);
        } else if let Some(closing) = unmatched.last() {
            closings.insert(text.len() - at - 1, *closing);
            unmatched.pop_if(|_| text[..at].ends_with('$'));
        }
    }
    closings
}

/// The name that opens `text`, and what follows the `mark` after it.
fn after_name<'t>(text: &'t str, mark: &str) -> Option<(&'t str, &'t str)> {
    let (name, rest) = text.split_at(text.find(|c| !is_in_name(c))?);
    Some((name, rest.strip_prefix(mark)?))
}

fn bare(text: &str) -> Option<(String, &str)> {
    let (name, after) = match text.strip_prefix('$') {
        Some(rest) => rest.split_at(rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())),
        None => text.strip_prefix('%').filter(|_| cfg!(windows))?.split_once('%')?,
    };
    is_name(name).then(|| (name.to_owned(), after))
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_name)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::{Syntax::*, *};
    use crate::{Environment, variables::Expander};

    /// In quadratic time, each would take minutes.
    #[test]
    fn openings_that_are_no_references_are_passed_quickly() {
        for (syntax, opening) in [(Braces, "${"), (Editor, "${-"), (OpenCode, "{")] {
            let written = opening.repeat(100_000) + &"}".repeat(50_000);
            let mut translator = Translator { syntax, folder: "".as_ref(), inputs: [].into() };
            assert!(translator.translate(&written) == escape(&written));
        }
    }

    #[test]
    fn only_what_the_client_fills_is_filled() {
        let variables = [("A".to_owned(), "a".to_owned())].into();
        let environment = Environment { variables, ..Default::default() };
        for (syntax, written, expected) in [
            (Literal, "${A} $${A} $", "${A} $${A} $"),
            (Braces, "$A $$${A} ${B:-${A}} ${file:/x} ${", "$A $$a a ${file:/x} ${"),
            (Shell, "$A/${A} $5 é$", "a/a $5 é$"),
            (Editor, "${A} ${env:A} ${input:x}", "${A} a ${input:x}"),
            (OpenCode, "{env:A} ${A} {\"k\":\"{env:A}\"}", "a ${A} {\"k\":\"a\"}"),
        ] {
            let mut translator = Translator { syntax, folder: "".as_ref(), inputs: [].into() };
            let ours = translator.translate(written);
            assert_eq!(Expander::new(&environment, Vec::new()).expand(&ours), expected);
        }
    }
}
