//! Reads the compact notation as its legend says to, sharing no code with the writer.

use serde_json::{Value, json};

pub fn exact_tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

pub fn without_empties(value: Value) -> Value {
    let empties = [json!(null), json!(""), json!([]), json!({})];
    match value {
        Value::Array(items) => items.into_iter().map(without_empties).collect(),
        Value::Object(members) => members
            .into_iter()
            .map(|(key, value)| (key, without_empties(value)))
            .filter(|(_, value)| !empties.contains(value))
            .collect(),
        scalar => scalar,
    }
}

pub fn expand(text: &str) -> Value {
    let mut reader = Reader(text);
    let value = reader.value();
    assert_eq!(reader.0, "", "{text}");
    value
}

struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn eat(&mut self, word: &str) -> bool {
        self.0.strip_prefix(word).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self) -> Value {
        if self.eat("[") {
            return self.array();
        }
        if !self.eat("{") {
            let mut scalars = serde_json::Deserializer::from_str(self.0).into_iter();
            let scalar = scalars.next().expect("a value").expect("a scalar");
            self.0 = &self.0[scalars.byte_offset()..];
            return scalar;
        }
        let mut object = json!({});
        while !self.eat("}") {
            let key = self.name();
            assert!(self.eat(":"));
            object[key] = self.value();
            self.eat(",");
        }
        object
    }

    fn name(&mut self) -> String {
        if self.0.starts_with('"') {
            return self.value().as_str().expect("a key").to_owned();
        }
        let (name, rest) = self.0.split_at(self.0.find(['.', ',', '\n']).expect("a heading"));
        self.0 = rest;
        name.to_owned()
    }

    fn array(&mut self) -> Value {
        let shared = self.eat("each has ").then(|| self.value());
        let _ = self.eat(" ") || self.eat("\n");
        let columns = self.eat("columns ").then(|| self.heading());
        let mut items = Vec::new();
        while !self.eat("]") {
            let mut item = match &columns {
                Some(columns) => self.row(columns),
                None => self.value(),
            };
            assert!(if columns.is_some() {
                self.eat("\n")
            } else {
                self.eat(",") || self.0.starts_with(']')
            });
            shared.iter().for_each(|shared| merge(&mut item, shared));
            items.push(item);
        }
        items.into()
    }

    fn heading(&mut self) -> Vec<Vec<String>> {
        let mut columns = Vec::new();
        while !self.eat("\n") {
            let mut path = vec![self.name()];
            while self.eat(".") {
                path.push(self.name());
            }
            columns.push(path);
            self.eat(",");
        }
        columns
    }

    fn row(&mut self, columns: &[Vec<String>]) -> Value {
        let mut row = json!({});
        for (index, path) in columns.iter().enumerate() {
            assert!(index == 0 || self.eat(","));
            if !self.0.starts_with([',', '\n']) {
                *path.iter().fold(&mut row, |at, key| &mut at[key]) = self.value();
            }
        }
        row
    }
}

fn merge(item: &mut Value, shared: &Value) {
    for (key, value) in shared.as_object().expect("said twice") {
        match item.get_mut(key) {
            Some(own) => merge(own, value),
            None => item[key] = value.clone(),
        }
    }
}
