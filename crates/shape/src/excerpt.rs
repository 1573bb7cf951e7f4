//! Large JSON, shown by example: its own keys and first values, and a count at every cut.
//!
//! ```text
//! {"total":200,"rows":[200 items: {"id":1,"body":"It beg"…(5120 bytes),"user":{…9 keys}},…199 more]}
//! ```

use std::{cell::OnceCell, collections::HashSet};

use serde_json::value::RawValue;

use crate::{
    fits,
    json::{collection, take},
    text::count,
};

/// No more of a collection's entries are remembered, or searched for further keys.
const KEPT: usize = 200;
/// A key is of use only when whole, so it is cut later than a value.
const LONGEST_KEY: usize = 120;
const MOST_FURTHER_KEYS: usize = 12;
/// Of an array inside a row. More would leave no room for the other rows.
const MOST_INNER_ITEMS: usize = 3;

/// How many levels, keys of an object, items of an array and bytes of a string are shown.
#[derive(Clone, Copy)]
struct Limits {
    depth: usize,
    keys: usize,
    items: usize,
    bytes: usize,
}

/// A limit, and what it is raised to.
type Step = (fn(&mut Limits) -> &mut usize, usize);

/// Each is taken if there is room. Keys come before more rows, as filters are written from them.
#[rustfmt::skip]
const STEPS: &[Step] = &[
    (|l| &mut l.depth, 1), (|l| &mut l.keys, 2), (|l| &mut l.depth, 2), (|l| &mut l.keys, 4),
    (|l| &mut l.keys, 8), (|l| &mut l.depth, 3), (|l| &mut l.keys, 12), (|l| &mut l.keys, 16),
    (|l| &mut l.keys, 24), (|l| &mut l.keys, 32), (|l| &mut l.keys, 48), (|l| &mut l.depth, 4),
    (|l| &mut l.keys, 64), (|l| &mut l.keys, 100), (|l| &mut l.depth, 5), (|l| &mut l.bytes, 40),
    (|l| &mut l.items, 2), (|l| &mut l.depth, 6), (|l| &mut l.items, 3), (|l| &mut l.bytes, 100),
    (|l| &mut l.depth, 8), (|l| &mut l.items, 5), (|l| &mut l.bytes, 300), (|l| &mut l.items, 10),
    (|l| &mut l.items, 20), (|l| &mut l.bytes, 1000), (|l| &mut l.bytes, 3000),
];

/// `None` unless `text` is an object, an array or lines of them, and `tokens` is enough to say so.
pub(crate) fn excerpt(text: &str, tokens: usize) -> Option<String> {
    let lines = || text.lines().filter(|line| !line.trim_ascii().is_empty());
    let (kind, root) = match collection(text) {
        Some(json) => ("JSON", Part::new("", json)),
        None if lines().all(|line| collection(line).is_some()) && lines().next().is_some() => {
            let entries = Entries::of(lines().map(|line| Part::new("", line.trim_ascii())));
            ("JSON lines", Part { key: "", json: "[]", entries: entries.into() })
        }
        None => return None,
    };
    let attempt = |limits| {
        let text = format!("{kind}, {}:\n", count(text.len(), "byte"));
        let mut writer = Writer { text, limits, most_bytes: tokens.saturating_mul(8) };
        writer.value(&root, 0)?;
        fits(&writer.text, tokens).then_some(writer.text)
    };
    let mut limits = Limits { depth: 0, keys: 1, items: 1, bytes: 12 };
    let mut best = attempt(limits)?;
    for (limit, raised) in STEPS {
        let mut wider = limits;
        *limit(&mut wider) = *raised;
        if let Some(text) = attempt(wider) {
            (limits, best) = (wider, text);
        }
    }
    Some(best)
}

/// A value, which is looked into only if it is shown, and then only once.
struct Part<'a> {
    /// With its quotes. Empty for an item of an array.
    key: &'a str,
    json: &'a str,
    entries: OnceCell<Entries<'a>>,
}

struct Entries<'a> {
    count: usize,
    kept: Vec<Part<'a>>,
    row_keys: OnceCell<Vec<&'a str>>,
}

impl<'a> Entries<'a> {
    fn of(mut parts: impl Iterator<Item = Part<'a>>) -> Self {
        let kept: Vec<_> = parts.by_ref().take(KEPT).collect();
        Self { count: kept.len() + parts.count(), kept, row_keys: OnceCell::new() }
    }

    /// The distinct keys of the objects among them.
    fn row_keys(&self) -> &[&'a str] {
        self.row_keys.get_or_init(|| {
            let mut seen = HashSet::new();
            let members = objects(&self.kept).flat_map(|row| row.parts().take(KEPT));
            members.map(|member| member.key).filter(|key| seen.insert(*key)).take(KEPT).collect()
        })
    }
}

impl<'a> Part<'a> {
    fn new(key: &'a str, json: &'a str) -> Self {
        Self { key, json, entries: OnceCell::new() }
    }

    fn is_object(&self) -> bool {
        self.json.starts_with('{')
    }

    fn parts(&self) -> impl Iterator<Item = Self> {
        let mut rest = &self.json[1..];
        std::iter::from_fn(move || {
            let key = if self.is_object() { take(&mut rest)? } else { "" };
            Some(Self::new(key, take(&mut rest)?))
        })
    }

    fn entries(&self) -> &Entries<'a> {
        self.entries.get_or_init(|| Entries::of(self.parts()))
    }
}

struct Writer {
    text: String,
    limits: Limits,
    /// An attempt is given up at this length, as the limits multiply.
    most_bytes: usize,
}

impl Writer {
    fn value(&mut self, part: &Part, depth: usize) -> Option<()> {
        (self.text.len() <= self.most_bytes).then_some(())?;
        let (open, close, noun) = match part.json.as_bytes().first()? {
            b'{' => ('{', '}', "key"),
            b'[' => ('[', ']', "item"),
            _ => {
                self.text += &cut(part.json, self.limits.bytes);
                return Some(());
            }
        };
        let entries = part.entries();
        self.text.push(open);
        match entries.count {
            0 => {}
            all if depth == self.limits.depth => self.text += &format!("…{}", count(all, noun)),
            _ if part.is_object() => self.members(part, depth + 1)?,
            _ => self.items(entries, depth + 1)?,
        }
        self.text.push(close);
        Some(())
    }

    fn members(&mut self, object: &Part, depth: usize) -> Option<()> {
        let Entries { count: all, kept, .. } = object.entries();
        let (first, others) = kept.split_at(kept.len().min(self.limits.keys));
        // The bulk of a result often comes last, after the fields that describe it.
        let bulk = others.iter().find(|member| member.json.len() > object.json.len() / 2);
        for (index, member) in first.iter().chain(bulk).enumerate() {
            self.text.extend((index > 0).then_some(','));
            self.text += &cut(member.key, LONGEST_KEY);
            self.text.push(':');
            self.value(member, depth)?;
        }
        match all - first.len() - bulk.iter().len() {
            0 => {}
            hidden => self.text += &format!(",…{}", count(hidden, "more key")),
        }
        Some(())
    }

    fn items(&mut self, entries: &Entries, depth: usize) -> Option<()> {
        let Entries { count: all, kept, .. } = entries;
        let (first, others) = kept.split_at(kept.len().min(self.limits.items));
        if !others.is_empty() {
            self.text += &format!("{all} items: ");
        }
        let outer = self.limits;
        if *all > 1 {
            self.limits.items = outer.items.min(MOST_INNER_ITEMS);
        }
        for (index, item) in first.iter().enumerate() {
            self.text.extend((index > 0).then_some(','));
            self.value(item, depth)?;
        }
        self.limits = outer;
        if !others.is_empty() {
            self.text += &format!(",…{} more", all - first.len());
            if depth < self.limits.depth {
                self.further_keys(first, entries.row_keys());
            }
        }
        Some(())
    }

    /// The keys that the first rows happen to lack.
    fn further_keys(&mut self, first: &[Part], keys: &[&str]) {
        let most = self.limits.keys.min(MOST_FURTHER_KEYS);
        let members = objects(first).flat_map(|row| &row.entries().kept);
        let shown: HashSet<_> = members.map(|member| member.key).collect();
        let further: Vec<_> = keys.iter().filter(|key| !shown.contains(*key)).collect();
        if !further.is_empty() {
            let mut names: Vec<_> =
                further.iter().take(most).map(|key| cut(key, LONGEST_KEY)).collect();
            names.extend((further.len() > most).then(|| "…".to_owned()));
            self.text += &format!(", some also with {}", names.join(" "));
        }
    }
}

/// A string or a number, or its first `bytes` and its size.
fn cut(json: &str, bytes: usize) -> String {
    /// About the length of the mark, which a cut must save.
    const MARK: usize = 16;
    if json.len() <= bytes + MARK {
        return json.to_owned();
    }
    let quote = if json.starts_with('"') { "\"" } else { "" };
    let mut heads = (1..=bytes).rev().filter_map(|end| Some(json.get(..end)?.to_owned() + quote));
    // Not in the middle of an escape.
    let head = heads.find(|head| serde_json::from_str::<&RawValue>(head).is_ok());
    format!("{}…({} bytes)", head.unwrap_or_default(), json.len() - 2 * quote.len())
}

fn objects<'p, 'a>(parts: &'p [Part<'a>]) -> impl Iterator<Item = &'p Part<'a>> {
    parts.iter().filter(|part| part.is_object())
}
