use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{self, Arena, File, Loader},
};
use jaq_json::{Val, read};

use crate::{Failure, MAX_OUTPUT};

const MISSING: &str = include_str!("missing.jq");

/// Each output on a line. Without `input`, the filter is only compiled.
pub(super) fn run(code: &str, input: Option<&str>) -> Result<String, String> {
    let missing = load::parse(MISSING, |parser| parser.defs()).unwrap_or_default();
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let arena = Arena::default();
    let modules = Loader::new(definitions.chain(missing)).load(&arena, File { code, path: () });
    let modules = modules.map_err(|errors| first(errors.iter().map(|(_, it)| unparsed(it))))?;
    let compiler = Compiler::default().with_funs(functions.filter(|(name, ..)| *name != "env"));
    let filter = compiler.compile(modules).map_err(|errors| {
        let undefined = errors.iter().flat_map(|(_, undefined)| undefined);
        first(undefined.map(|(name, kind)| format!("there is no {} `{name}`", kind.as_str())))
    })?;

    let mut output = String::new();
    for value in read::parse_many(input.unwrap_or_default().as_bytes()) {
        let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
        for value in filter.id.run((context, value.map_err(|error| error.to_string())?)) {
            let value = value.map_err(|exception| match exception.get_err() {
                Ok(error) => with_remedy(abridged(&error.to_string())),
                Err(_) => "it halted".to_owned(),
            })?;
            output.extend([if output.is_empty() { "" } else { "\n" }, &value.to_string()]);
            if output.len() > MAX_OUTPUT {
                return Err(Failure::Output.to_string());
            }
        }
    }
    Ok(output)
}

/// jq slices null and assigns through it, and jaq does neither.
fn with_remedy(error: String) -> String {
    match error.starts_with("cannot use null as") {
        true => error + r#". Give it a default, as in `(.body // "")[:80]` or `(.tags // [])[]`"#,
        false => error,
    }
}

fn first(mut causes: impl Iterator<Item = String>) -> String {
    causes.next().unwrap_or_default()
}

fn unparsed(error: &load::Error<&str>) -> String {
    let expected = |what: &str, rest: &str| match rest {
        "" => format!("expected {what} at the end"),
        rest => format!("expected {what} at `{}`", abridged(rest)),
    };
    match error {
        load::Error::Io(_) => "it cannot import anything".to_owned(),
        load::Error::Lex(errors) => first(errors.iter().map(|it| expected(it.0.as_str(), it.1))),
        load::Error::Parse(errors) => first(errors.iter().map(|it| expected(it.0.as_str(), it.1))),
    }
}

/// An error quotes the value that caused it, which may be the whole input.
fn abridged(text: &str) -> String {
    const KEPT: usize = 120;
    if text.len() <= 2 * KEPT {
        return text.to_owned();
    }
    let (head, tail) = (text.floor_char_boundary(KEPT), text.ceil_char_boundary(text.len() - KEPT));
    format!("{}…{}", &text[..head], &text[tail..])
}
