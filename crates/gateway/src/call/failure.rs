use rmcp::ErrorData;
use toolsift_downstream::CallError;
use toolsift_shape::text::{clip, one_line};

const LONGEST_REASON: usize = 4000;

/// Why a call has no result, in words for the model.
#[derive(Debug, thiserror::Error)]
pub enum CallFailure {
    #[error(
        "Not sent: {0}. Write it like {{\"name\": \"server__tool\", \"arguments\": {{\"key\": \
         \"value\"}}}}."
    )]
    Malformed(String),
    #[error(
        "There is no tool named {name}. {}",
        if near.is_empty() {
            "Find one with search_tools.".to_owned()
        } else {
            format!("Nothing was called. Near names:\n{}", near.join("\n"))
        }
    )]
    UnknownTool { name: String, near: Vec<String> },
    #[error("Not sent: wrong arguments for {tool}.\n- {}\n{signature}", problems.join("\n- "))]
    BadArguments { tool: String, problems: Vec<String>, signature: String },
    #[error("Not sent: the user's policy does not allow {0}.")]
    Denied(String),
    #[error("Not sent: {tool} is withheld: {reason}.")]
    Withheld { tool: String, reason: String },
    #[error("Not sent: {0} is not known to be read-only. Call it with call_tool.")]
    NotReadOnly(String),
    #[error(
        "Not sent: {0} needs the user's approval, and this client cannot ask for it. The user \
         can run `toolsift call {0}` in a terminal, or use a client with elicitation."
    )]
    NeedsApproval(String),
    #[error("Not sent: the user did not approve this call to {0}.")]
    Declined(String),
    #[error("Not sent: server {server} is unavailable: {reason}.")]
    Down { server: String, reason: String },
    #[error("Server {server} refused the call: {reason}.")]
    Refused { server: String, reason: String },
    #[error(
        "Server {server} answered with {reason}.{}",
        signature.as_ref().map(|text| format!("\n{text}")).unwrap_or_default()
    )]
    Failed { server: String, reason: String, error: Box<ErrorData>, signature: Option<String> },
    #[error(
        "Outcome unknown: the call was sent to server {server}, but {reason}. It may have taken \
         effect, so check before repeating it."
    )]
    OutcomeUnknown { server: String, reason: String },
    #[error("Server {server} needs the client's input to finish this call, but {reason}.")]
    Unfinished { server: String, reason: String },
    #[error(
        "Not sent: this answers a question that has expired, was answered before, or came from \
         another replica (replicas need affinity). The call that asked it may have taken effect, so \
         check before repeating it."
    )]
    Stale,
    #[error("Not sent: {whose} is not a jq filter that can run: {cause}.")]
    BadFilter { whose: &'static str, cause: String },
    #[error("Not sent: {0}.")]
    Placeholder(#[from] crate::mask::UnknownPlaceholder),
    #[error("Not run: the user has turned scripts off.")]
    NoScripts,
    #[error("Not run: `code` must be the text of a script.")]
    NoCode,
    #[error("Not run: a script may have {} MiB.", toolsift_config::MAX_SCRIPT_BYTES >> 20)]
    LongScript,
}

impl CallFailure {
    pub(crate) fn of(error: CallError, server: &str) -> Self {
        let (server, reason) = (server.to_owned(), shown(&error));
        match error {
            CallError::NotSent(_) | CallError::Withdrawn => Self::Down { server, reason },
            CallError::Refused(_) => Self::Refused { server, reason },
            CallError::Failed(error) => {
                Self::Failed { server, reason, error: error.into(), signature: None }
            }
            CallError::Unanswered(_) => Self::Unfinished { server, reason },
            CallError::Stale => Self::Stale,
            CallError::OutcomeUnknown(_) => Self::OutcomeUnknown { server, reason },
        }
    }

    pub(crate) fn was_sent(&self) -> bool {
        matches!(self.kind(), "server_error" | "outcome_unknown")
    }

    /// A word for the call log.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::UnknownTool { .. } => "unknown_tool",
            Self::Malformed(_)
            | Self::BadArguments { .. }
            | Self::Stale
            | Self::BadFilter { .. }
            | Self::Placeholder(_)
            | Self::NoCode
            | Self::LongScript => "bad_arguments",
            Self::Denied(_) | Self::NoScripts | Self::Withheld { .. } | Self::NotReadOnly(_) => {
                "denied"
            }
            Self::NeedsApproval(_) | Self::Declined(_) => "needs_approval",
            Self::Down { .. } => "server_down",
            Self::Refused { .. } | Self::Failed { .. } | Self::Unfinished { .. } => "server_error",
            Self::OutcomeUnknown { .. } => "outcome_unknown",
        }
    }
}

pub(super) fn shown(reason: &dyn ToString) -> String {
    clip(one_line(&reason.to_string()).trim_end_matches('.'), LONGEST_REASON)
}
