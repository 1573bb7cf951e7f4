//! What a worker and its parent say to each other. Payloads are JSON text, so they stay exact.

use serde::{Deserialize, Serialize};

use crate::{Filter, Limits};

/// The parent's first line.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub job: Job,
    pub limits: Limits,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Script {
        code: String,
        params: String,
    },
    /// Without input, the filter is only compiled.
    Filter {
        filter: Filter,
        input: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    Request(u32, Request),
    Sleep {
        id: u32,
        milliseconds: f64,
    },
    Log(String),
    /// What it is about to return is a number, a boolean or null.
    Literal,
    /// It computes no more until it gets one [`Answer`].
    Waiting,
    Done(Result<String, String>),
}

/// What a script wants of its host.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    /// `call`, `search` or `read`.
    pub kind: String,
    pub json: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub id: u32,
    /// JSON, or the message of the exception to throw.
    pub outcome: Result<String, String>,
}
