//! A call as models write it, which is not always as they were asked to.

use std::sync::Arc;

use rmcp::model::JsonObject;
use serde_json::Value;
use toolsift_downstream::Origin;
use toolsift_shape::text::visible_json;

use super::CallFailure;
use crate::scripts::Ledger;

/// What models call `arguments` when they forget.
const OTHER_SPELLINGS: [&str; 4] = ["args", "params", "parameters", "input"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Any,
    /// It reaches only read-only tools.
    ReadOnly,
    /// As if to the server itself, which alone judges the arguments.
    Passthrough,
}

/// Who gets the result.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reader {
    #[default]
    Model,
    /// It has no budget.
    Shell,
    /// It has no budget and no contract, since it does its own selecting.
    Script,
}

#[derive(Clone)]
pub struct CallRequest {
    pub(crate) name: String,
    /// Always an object.
    pub(crate) arguments: Value,
    pub route: Route,
    /// The user has said yes to this very call.
    pub is_approved: bool,
    /// The user has said yes to it and, if it is a script, to whatever it calls.
    pub approves_all: bool,
    /// A jq filter for the result.
    pub select: Option<String>,
    pub reader: Reader,
    pub(crate) origin: Origin,
    /// Of the script that makes it.
    pub(crate) ledger: Option<Arc<Ledger>>,
}

impl CallRequest {
    /// `arguments` is an object, the text of one, or null for none.
    pub fn new(name: String, arguments: Value) -> Result<Self, CallFailure> {
        let arguments = object(arguments)?.into();
        Ok(Self {
            name,
            arguments,
            route: Route::Any,
            is_approved: false,
            approves_all: false,
            select: None,
            reader: Reader::Model,
            origin: Origin::default(),
            ledger: None,
        })
    }

    /// What the user is asked. The arguments are JSON, so none of them can pose as our words.
    pub fn question(&self) -> String {
        const LONGEST: usize = 4000;
        const SHORTEST_LINE: usize = 200;
        let mut arguments = visible_json(&format!("{:#}", self.arguments));
        if arguments.len() > LONGEST {
            // A long message must not push its recipient out of sight.
            let longest = LONGEST / 2 / arguments.lines().count();
            let lines = arguments.lines().map(|line| opening(line, longest.max(SHORTEST_LINE)));
            arguments = lines.collect::<Vec<_>>().join("\n");
        }
        format!("Allow this call to {}?\n{}", self.name, opening(&arguments, LONGEST))
    }

    /// Reads the arguments of `call_tool`, repairing only what can mean one thing.
    pub(crate) fn parse(call: Value) -> Result<Self, CallFailure> {
        let mut call = object(call)?;
        let select = match call.shift_remove("select").unwrap_or_default() {
            Value::String(select) => Some(select).filter(|select| !select.trim().is_empty()),
            Value::Null => None,
            _ => return Err(CallFailure::Malformed("`select` must be a jq filter".to_owned())),
        };
        Ok(Self { select, ..Self::named_in(call)? })
    }

    fn named_in(mut call: JsonObject) -> Result<Self, CallFailure> {
        let Some(Value::String(name)) = call.shift_remove("name") else {
            return Err(CallFailure::Malformed("`name` must be the name of a tool".to_owned()));
        };
        let arguments = object(call.shift_remove("arguments").unwrap_or_default())?;
        if arguments.is_empty() {
            if let Some(key) = OTHER_SPELLINGS
                .iter()
                .find(|key| call.len() == 1 && call.get(**key).is_some_and(Value::is_object))
            {
                // It may as well be a parameter of the tool, written beside the name.
                return Err(CallFailure::Malformed(format!(
                    "`{key}` must go in, or be called, `arguments`"
                )));
            }
            return Self::new(name, call.into());
        }
        match call.iter().find(|(_, value)| !value.is_null()) {
            None => Self::new(name, arguments.into()),
            Some((key, _)) => {
                Err(CallFailure::Malformed(format!("{key:?} stands beside `arguments`, not in it")))
            }
        }
    }
}

fn opening(text: &str, bytes: usize) -> String {
    match text.split_at(text.floor_char_boundary(bytes)) {
        (whole, "") => whole.to_owned(),
        (shown, hidden) => format!("{shown}… and {} more bytes", hidden.len()),
    }
}

fn object(value: Value) -> Result<JsonObject, CallFailure> {
    match value {
        Value::Object(object) => Ok(object),
        Value::Null => Ok(JsonObject::new()),
        Value::String(text) if text.trim().is_empty() => Ok(JsonObject::new()),
        Value::String(text) => object(serde_json::from_str(&text).map_err(|cause| {
            CallFailure::Malformed(format!("the arguments are not valid JSON ({cause})"))
        })?),
        _ => Err(CallFailure::Malformed("the arguments must be a JSON object".to_owned())),
    }
}
