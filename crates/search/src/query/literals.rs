//! Values in a query. What they say is noise to a search, but their kind is a clue.

use crate::{products::named_in, terms::read};

const QUOTES: [(char, char); 6] =
    [('"', '"'), ('“', '”'), ('\'', '\''), ('‘', '’'), ('`', '`'), ('「', '」')];
const TOP_DOMAINS: [&str; 12] =
    ["ai", "app", "cn", "co", "com", "de", "dev", "edu", "gov", "io", "net", "org"];

/// A query without its values.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Reading {
    /// With each literal replaced by its kind, and quotations dropped.
    pub text: String,
    /// The quotations, and the words inside literals.
    pub values: String,
}

pub(super) fn read_literals(query: &str) -> Reading {
    let mut reading = Reading::default();
    let query = without_quotations(query, &mut reading.values);
    for word in without_exclusions(&query).split_whitespace() {
        let bare = word.trim_matches(|c| "()[]<>,;:!?\"'`".contains(c)).trim_end_matches('.');
        match kind(bare) {
            Some(kind) => {
                reading.text.push_str(&kind);
                reading.values.extend([bare, " "]);
            }
            None => reading.text.push_str(word),
        }
        reading.text.push(' ');
    }
    reading
}

fn without_quotations(query: &str, quoted: &mut String) -> String {
    let (mut kept, mut rest) = (String::new(), query);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        // An apostrophe stands against a letter, where a quotation mark does not.
        let opens = !kept.ends_with(|c: char| c.is_ascii_alphanumeric());
        let closing =
            QUOTES.iter().find(|(opening, _)| opens && *opening == c).and_then(|(_, closing)| {
                let ends = rest.match_indices(*closing).map(|(at, mark)| (at, at + mark.len()));
                ends.take(4).find(|(_, after)| {
                    !rest[*after..].starts_with(|c: char| c.is_ascii_alphanumeric())
                })
            });
        match closing {
            Some((end, after)) => {
                quoted.extend([&rest[..end], " "]);
                kept.extend(kind(&rest[..end]).filter(|_| !rest[..end].contains(' ')));
                rest = &rest[after..];
            }
            None => kept.push(c),
        }
    }
    // A query that is all quotation means what it quotes.
    if read(&kept).iter().all(|word| word.is_stop()) {
        quoted.clear();
        return query.to_owned();
    }
    kept
}

/// What follows "rather than" is what is not wanted.
fn without_exclusions(query: &str) -> String {
    const MARKS: [&str; 6] =
        [", not ", " (not ", " but not ", " instead of ", " rather than ", " as opposed to "];
    match MARKS.iter().filter_map(|mark| Some((query.find(mark)?, mark.len()))).min() {
        Some((at, length)) => {
            let rest = &query[at + length..];
            format!(
                "{}{}",
                &query[..at],
                &rest[rest.find([',', '.', ';', ')']).unwrap_or(rest.len())..]
            )
        }
        None => query.to_owned(),
    }
}

fn kind(word: &str) -> Option<String> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let address = word.split_once("://").map(|(_, rest)| rest);
    let host = address.unwrap_or(word).split('/').next().unwrap_or_default();
    let ending = |text: &str| text.rsplit_once('.').map(|(_, ending)| ending.to_lowercase());
    let extension = ending(word).filter(|ending| {
        (1..=5).contains(&ending.len())
            && ending.starts_with(|c: char| c.is_ascii_lowercase())
            && ending.bytes().all(|b| b.is_ascii_alphanumeric())
    });
    let is_key = |(project, number): (&str, &str)| {
        project.len() > 1
            && project.bytes().all(|byte| byte.is_ascii_uppercase())
            && is_number(number)
    };
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    Some(if !word.is_ascii() {
        return None;
    } else if address.is_none()
        && word
            .split_once('@')
            .is_some_and(|(user, domain)| !user.is_empty() && domain.contains('.'))
    {
        "email".to_owned()
    } else if address.is_some()
        || ending(host).is_some_and(|ending| TOP_DOMAINS.contains(&&*ending))
    {
        // A link to github.com is about GitHub.
        let labels = read(host);
        let product = named_in(&labels).into_iter().find(|(_, product)| product.is_distinct);
        format!("{} url", product.map_or("", |(run, _)| &labels[run.start].text))
    } else if let Some(name) = word.strip_prefix('#') {
        if is_number(name) { "" } else { "channel" }.to_owned()
    } else if word.split_once('-').is_some_and(is_key) {
        "issue".to_owned()
    } else if let Some(extension) = extension
        .filter(|_| word.len() > 4 && !word.to_lowercase().ends_with(".js") || word.contains('/'))
    {
        format!("{extension} file")
    } else if word.len() > 1
        && (word.starts_with(['/', '~'])
            || word.starts_with("./")
            || word.ends_with('/')
            || word.contains(":\\"))
    {
        "directory".to_owned()
    } else if digits > 0 && (digits >= 4 || !word.bytes().any(|byte| byte.is_ascii_alphabetic())) {
        String::new()
    } else {
        return None;
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_become_their_kind() {
        for (query, expected) in [
            ("fetch https://example.test/a?b=c, then github.com/x", "fetch url then github url"),
            (
                "tell ann@example.test in #ops about OPS-12 (#7)",
                "tell email in channel about issue",
            ),
            ("copy a/b.xlsx to ~/old", "copy xlsx file to directory"),
            (
                "rename it \"delete all\" and don't touch Bo's 'x y'",
                "rename it and don't touch Bo's",
            ),
            ("list folders, not files", "list folders"),
            ("s3 v2 on 2031-04-01", "s3 v2 on"),
            ("\"merge branches\"", "\"merge branches\""),
        ] {
            let text = read_literals(query).text;
            assert_eq!(text.split_whitespace().collect::<Vec<_>>().join(" "), expected);
        }
    }
}
