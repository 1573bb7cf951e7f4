//! The client behind a request, as far as a server can address it.

use std::sync::Arc;

use rmcp::{
    ErrorData,
    model::{ErrorCode, JsonObject},
};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use toolsift_wire::Relayed;

use crate::Era;

pub const ELICIT: &str = "elicitation/create";
pub const PROGRESS: &str = "notifications/progress";
pub(crate) const SAMPLE: &str = "sampling/createMessage";
pub(crate) const LIST_ROOTS: &str = "roots/list";
pub(crate) const LOG: &str = "notifications/message";

/// Whose servers these are, which decides what a legacy server is told at its handshake.
#[derive(Clone, Default)]
pub enum Audience {
    /// A command, or a gateway whose client has not yet spoken.
    #[default]
    Nobody,
    /// Whatever a server says outside any call is for this client.
    One(Caller),
    Many,
}

impl Audience {
    pub(crate) fn abilities(&self) -> Abilities {
        match self {
            Self::Nobody => Abilities::default(),
            Self::One(client) => client.abilities.clone(),
            Self::Many => Abilities::of(
                &json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} }),
            ),
        }
    }

    /// The one client, if it can be reached without a request of its own.
    pub(crate) fn listener(&self) -> Option<&Caller> {
        match self {
            Self::One(client) if client.asides.is_some() => Some(client),
            _ => None,
        }
    }
}

/// Those of a client's capabilities that hold through a gateway.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Abilities(Arc<JsonObject>);

impl Abilities {
    pub fn of(capabilities: &Value) -> Self {
        const APPS: &str = "io.modelcontextprotocol/ui";
        let declared = |key: &str| Some((key.to_owned(), capabilities.get(key)?.clone()));
        let apps = capabilities["extensions"].get(APPS);
        let apps = apps.map(|apps| ("extensions".to_owned(), json!({ APPS: apps })));
        let kept = ["elicitation", "sampling", "roots"].into_iter().filter_map(declared);
        Self(Arc::new(kept.chain(apps).filter(|(_, value)| value.is_object()).collect()))
    }

    pub fn can_answer(&self, method: &str, params: &Value) -> bool {
        match (method, self.0.get("elicitation")) {
            (ELICIT, Some(modes)) if params["mode"] == "url" => modes["url"].is_object(),
            // Before there were modes, there were only forms.
            (ELICIT, Some(modes)) => modes["form"].is_object() || modes["url"].is_null(),
            (SAMPLE, _) => self.0.contains_key("sampling"),
            (LIST_ROOTS, _) => self.0.contains_key("roots"),
            _ => false,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        Value::Object((*self.0).clone())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The severity of a log message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level(usize);

impl Level {
    const NAMES: [&str; 8] =
        ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
    pub(crate) const INFO: Self = Self(1);

    pub fn named(name: &Value) -> Option<Self> {
        Self::NAMES.iter().position(|known| name == known).map(Self)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self.0]
    }
}

/// What a server sends before its result. Boxed, since each request's queue has room for many.
pub enum Aside {
    Notice(Box<Relayed>),
    Question(Box<Question>),
}

pub struct Question {
    /// What to call it in `inputRequests`.
    pub key: String,
    pub asked: Relayed,
    /// Closed once nobody waits for it.
    pub answer: oneshot::Sender<Result<Value, ErrorData>>,
}

#[derive(Clone, Default)]
pub struct Caller {
    /// Equal for requests that are known to come from one client.
    pub client: u64,
    pub era: Era,
    pub abilities: Abilities,
    pub log_level: Option<Level>,
    pub wants_progress: bool,
    pub asides: Option<mpsc::Sender<Aside>>,
}

impl Caller {
    /// The answer is `None` if the request ended before the client gave one.
    pub fn ask(
        &self,
        key: &str,
        asked: Relayed,
    ) -> impl Future<Output = Option<Result<Value, ErrorData>>> + use<> {
        let (answer, answered) = oneshot::channel();
        match &self.asides {
            Some(asides) if self.abilities.can_answer(&asked.method, &asked.params) => {
                let question = Question { key: key.to_owned(), asked, answer };
                let _ = asides.try_send(Aside::Question(question.into()));
            }
            _ => {
                let message = format!("the client does not support {}", asked.method);
                let _ =
                    answer.send(Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, message, None)));
            }
        }
        async { answered.await.ok() }
    }

    /// What a client cannot keep up with is dropped, so that it holds up nobody else.
    pub(crate) fn tell(&self, notice: Relayed) {
        let is_wanted = match (notice.method.as_str(), self.log_level) {
            (PROGRESS, _) => self.wants_progress,
            (LOG, Some(least)) => Level::named(&notice.params["level"]) >= Some(least),
            _ => self.era == Era::Legacy,
        };
        if let Some(asides) = self.asides.as_ref().filter(|_| is_wanted) {
            let _ = asides.try_send(Aside::Notice(notice.into()));
        }
    }
}
