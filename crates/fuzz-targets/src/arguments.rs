//! A schema on the first line, and arguments on the second.

#[path = "../../gateway/src/call/relax.rs"]
mod relax;

use serde_json::Value;

/// Relaxing only ever lets more through.
pub fn check(text: &str) {
    let Some((written, arguments)) = text.split_once('\n') else { return };
    let parse = serde_json::from_str::<Value>;
    let (Ok(schema), Ok(arguments)) = (parse(written), parse(arguments)) else { return };
    let compile = |schema: &Value| jsonschema::draft202012::options().build(schema).ok();
    let Some(relaxed) = relax::relax(&schema).as_ref().and_then(compile) else { return };
    if relaxed.is_valid(&arguments) {
        return;
    }
    assert!(relaxed.iter_errors(&arguments).next().is_some(), "a refusal has a reason");
    // The original is no judge where its references may never end.
    if !schema.to_string().contains("\"$")
        && let Some(original) = compile(&schema)
    {
        assert!(!original.is_valid(&arguments), "valid arguments are refused");
    }
}
