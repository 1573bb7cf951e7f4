//! `NAME=value` files.
//!
//! Values are literal. The dotenv crates expand `$` in them, which silently shortens a
//! password that holds one.

use crate::{Mistake, source::Source};

pub(crate) fn parse(source: &Source) -> Result<Vec<(String, String)>, Mistake> {
    let mut pairs = Vec::new();
    let mut rest = source.text.trim_start();
    while !rest.is_empty() {
        let at = source.text.len() - rest.len();
        let (line, mut after) = rest.split_once(['\n', '\r']).unwrap_or((rest, ""));
        if !line.starts_with('#') {
            let mistake = |cause| source.mistake(at, cause, "write one NAME=value a line");
            let (name, value) = line.split_once('=').ok_or_else(|| mistake("there is no `=`"))?;
            let name = name.trim_prefix("export ").trim();
            if name.is_empty() || name.contains(char::is_whitespace) {
                return Err(mistake("this is not a variable's name"));
            }
            let value = if value.trim_start().starts_with(['"', '\'']) {
                let opening = line.len() - value.trim_start().len();
                let (value, tail) =
                    quoted(&rest[opening..]).ok_or_else(|| mistake("a quote is not closed"))?;
                let (comment, next) = tail.split_once(['\n', '\r']).unwrap_or((tail, ""));
                if !without_comment(comment).is_empty() {
                    return Err(mistake("there is text after the closing quote"));
                }
                after = next;
                value
            } else {
                without_comment(value).to_owned()
            };
            pairs.push((name.to_owned(), value));
        }
        rest = after.trim_start();
    }
    Ok(pairs)
}

fn without_comment(text: &str) -> &str {
    let end = [" #", "\t#"].iter().filter_map(|mark| text.find(mark)).min();
    text[..end.unwrap_or(text.len())].trim()
}

/// The value that opens `text`, which may span lines, and what follows it.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut chars = text.chars();
    let quote = chars.next()?;
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => return Some((value, chars.as_str())),
            '\r' => {}
            '\\' if quote == '"' => match chars.next()? {
                'n' => value.push('\n'),
                c @ ('"' | '\\') => value.push(c),
                c => value.extend(['\\', c]),
            },
            c => value.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<String>, Mistake> {
        let pairs = parse(&Source { path: ".env".into(), text: text.into() })?;
        Ok(pairs.into_iter().map(|(name, value)| format!("{name}:{value}")).collect())
    }

    #[test]
    fn values_are_literal() {
        let text = "# note\r\nexport A = pa$$word#1 # why\r\nB=\"x\\ny\r\nz\" # two\nC='a\\n b'\nD=\nE=a=b c";
        assert_eq!(read(text).unwrap(), ["A:pa$$word#1", "B:x\ny\nz", "C:a\\n b", "D:", "E:a=b c"]);
    }

    #[test]
    fn a_mistake_names_its_line_and_not_its_value() {
        for text in ["A=1\n\nhunter2", "A=1\n\nB=\"hunter2", "A=1\n\nB='a'hunter2"] {
            let mistake = read(text).unwrap_err();
            assert_eq!(mistake.line, 3);
            assert!(!mistake.to_string().contains("hunter2"));
        }
    }
}
