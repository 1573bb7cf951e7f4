//! Reads a full signature back from its text. It shares no code with the crate.

use std::collections::HashMap;

use serde_json::Value;

#[derive(Debug)]
pub enum Node {
    /// A built-in type or a defined name.
    Word(String),
    Literal(Value),
    Array(Box<Node>),
    Tuple(Vec<Node>),
    Object(Vec<Field>),
    /// The operands of `|` and `&`.
    Group(Vec<Node>),
}

#[derive(Debug)]
pub struct Field {
    /// `None` for `[key: …]`.
    pub name: Option<String>,
    pub optional: bool,
    pub value: Node,
}

/// The arguments and the definitions.
pub fn parse(text: &str) -> Option<(Node, HashMap<String, Node>)> {
    let mut parser = Parser(text.split_once('(')?.1);
    let mut arguments = Node::Object(Vec::new());
    if !parser.eat(")") {
        arguments = parser.group()?;
        parser.need(")")?;
    }
    let mut definitions = HashMap::new();
    while parser.eat("type ") {
        let name = parser.word()?.to_owned();
        parser.need("=")?;
        definitions.insert(name, parser.with_default()?);
    }
    parser.0.is_empty().then_some((arguments, definitions))
}

struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn skip_blanks(&mut self) {
        self.0 = self.0.trim_start();
        while self.0.starts_with("// ") {
            self.0 = self.0.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn need(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    fn word(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let end = self.0.find(|c: char| !c.is_alphanumeric() && !"_$+-.".contains(c));
        let word;
        (word, self.0) = self.0.split_at(end.unwrap_or(self.0.len()));
        (!word.is_empty()).then_some(word)
    }

    fn json(&mut self) -> Option<Value> {
        self.skip_blanks();
        if !self.0.starts_with(['"', '[', '{']) {
            return serde_json::from_str(self.word()?).ok();
        }
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = &self.0[values.byte_offset()..];
        Some(value)
    }

    fn with_default(&mut self) -> Option<Node> {
        let node = self.group()?;
        if self.eat("=") {
            self.json()?;
        }
        Some(node)
    }

    fn group(&mut self) -> Option<Node> {
        let mut operands = vec![self.operand()?];
        while self.eat("|") || self.eat("&") {
            operands.push(self.operand()?);
        }
        Some(Node::Group(operands))
    }

    fn operand(&mut self) -> Option<Node> {
        let mut node = if self.eat("(") {
            let group = self.group()?;
            self.need(")")?;
            group
        } else if self.eat("{") {
            Node::Object(self.until("}", Self::field)?)
        } else if self.eat("[") {
            Node::Tuple(self.until("]", |parser| {
                parser.eat("...");
                parser.group()
            })?)
        } else if self.0.starts_with('"') {
            Node::Literal(self.json()?)
        } else {
            let word = self.word()?;
            serde_json::from_str(word).map_or_else(|_| Node::Word(word.to_owned()), Node::Literal)
        };
        while self.eat("[]") {
            node = Node::Array(node.into());
        }
        Some(node)
    }

    fn until<T>(&mut self, end: &str, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self)?);
            self.eat(",");
        }
        Some(items)
    }

    fn field(&mut self) -> Option<Field> {
        let name = if self.eat("[key: ") {
            self.0 = &self.0[self.0.find("]: ")? + 1..];
            None
        } else if self.0.starts_with('"') {
            Some(self.json()?.as_str()?.to_owned())
        } else {
            Some(self.word()?.to_owned())
        };
        let optional = self.eat("?");
        self.need(":")?;
        Some(Field { name, optional, value: self.with_default()? })
    }
}
