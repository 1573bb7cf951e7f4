//! One request, and all that its server says to the client before the result.

use std::time::Duration;

use futures::future::BoxFuture;
use rmcp::{
    ErrorData, Peer, RoleServer, ServiceError,
    model::{
        CustomNotification, CustomRequest, Extensions, RequestId, ServerNotification, ServerRequest,
    },
    service::{PeerRequestOptions, RequestContext},
};
use serde_json::{Value, json};
use tokio::{sync::mpsc, time::sleep};
use toolsift_downstream::{Aside, ELICIT, Era, PROGRESS, Question};
use toolsift_wire::{During, RawObject, Relayed};

use crate::mask::Masker;

/// How long a user has to answer.
pub(super) const PATIENCE: Duration = Duration::from_secs(30 * 60);
/// How many messages may wait for a slow client.
pub(super) const BACKLOG: usize = 4096;

pub(super) type Reply = Result<RawObject, ErrorData>;

pub(super) struct Exchange {
    pub work: BoxFuture<'static, Reply>,
    /// It closes when the work is done.
    pub asides: mpsc::Receiver<Aside>,
    /// What a modern client has yet to answer.
    pub open: Vec<Question>,
}

impl Exchange {
    /// Runs until there is a reply, or a modern client must be asked something.
    pub async fn advance(
        &mut self,
        era: Era,
        context: &RequestContext<RoleServer>,
        masker: &Masker,
    ) -> Option<Reply> {
        let Self { work, asides, open } = self;
        open.retain(|question| !question.answer.is_closed());
        let token = context.meta.get_progress_token().map(|token| json!(token));
        let relay = async {
            // Once there is a question, only what has already come is added to it.
            while let Some(aside) =
                if open.is_empty() { asides.recv().await } else { asides.try_recv().ok() }
            {
                match masked(aside, masker) {
                    Aside::Question(question) if era == Era::Modern => add(open, *question),
                    aside => {
                        Box::pin(pass_on(aside, &context.peer, Some(&context.id), token.as_ref()))
                            .await
                    }
                }
            }
            !open.is_empty()
        };
        let mut relay = std::pin::pin!(relay);
        tokio::select! {
            biased;
            reply = &mut *work => {
                relay.await;
                Some(reply)
            }
            has_questions = &mut relay => if has_questions { None } else { Some(work.await) },
        }
    }
}

/// A form goes to the user, and all else may reach a model.
pub(super) fn masked(mut aside: Aside, masker: &Masker) -> Aside {
    let message = match &mut aside {
        Aside::Notice(notice) => notice,
        Aside::Question(question) => &mut question.asked,
    };
    if message.method != ELICIT {
        masker.mask_value(&mut message.params);
    }
    aside
}

fn add(open: &mut Vec<Question>, mut question: Question) {
    while open.iter().any(|other| other.key == question.key) {
        question.key = format!("{}-{}", question.key, open.len() + 1);
    }
    open.push(question);
}

/// Sends a message to a legacy client, or a notice to any. `token` is the client's own name
/// for the progress of the request `during`.
pub(super) async fn pass_on(
    aside: Aside,
    client: &Peer<RoleServer>,
    during: Option<&RequestId>,
    token: Option<&Value>,
) {
    let mut extensions = Extensions::new();
    during.into_iter().for_each(|id| drop(extensions.insert(During(id.clone()))));
    match aside {
        Aside::Question(question) => drop(tokio::spawn(ask(*question, client.clone(), extensions))),
        Aside::Notice(notice) => {
            let Relayed { method, mut params, .. } = *notice;
            if method == PROGRESS {
                let Some(token) = token else { return };
                params["progressToken"] = token.clone();
            }
            let mut notice = CustomNotification::new(method, Some(params));
            notice.extensions = extensions;
            let _ = client.send_notification(ServerNotification::CustomNotification(notice)).await;
        }
    }
}

async fn ask(question: Question, client: Peer<RoleServer>, extensions: Extensions) {
    let Question { key, asked: Relayed { method, mut params, .. }, mut answer } = question;
    if method == ELICIT && params["mode"] == "url" && params["elicitationId"].is_null() {
        // Only the legacy era has it, and there it is required.
        params["elicitationId"] = key.into();
    }
    let mut request = CustomRequest::new(method, Some(params).filter(Value::is_object));
    request.extensions = extensions;
    let request = ServerRequest::CustomRequest(request);
    let Ok(mut asked) =
        client.send_request_with_option(request, PeerRequestOptions::default()).await
    else {
        return;
    };
    let reply = tokio::select! {
        reply = &mut asked.rx => reply.ok(),
        () = answer.closed() => None,
        () = sleep(PATIENCE) => None,
    };
    match reply {
        Some(Ok(result)) => drop(answer.send(Ok(json!(result)))),
        Some(Err(ServiceError::McpError(error))) => drop(answer.send(Err(error))),
        _ => drop(asked.cancel(None).await),
    }
}
