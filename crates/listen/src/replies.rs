//! What a handler sends for one request.

use futures::future::BoxFuture;
use rmcp::model::ServerJsonRpcMessage;
use tokio::{runtime::Handle, sync::mpsc};

/// How many messages may wait for a client, on each stream.
pub(crate) const BACKLOG: usize = 64;

// Boxed, since a queue allocates room for many at once.
pub(crate) type Outbox = mpsc::Sender<Box<ServerJsonRpcMessage>>;
pub(crate) type Messages = mpsc::Receiver<Box<ServerJsonRpcMessage>>;

pub(crate) struct Replies {
    work: Work,
    messages: Messages,
}

/// Most requests are over with their first message, and run in their connection's task. One that
/// is let go of before its end gets a task of its own, so that no client can hold it up.
struct Work(Option<BoxFuture<'static, ()>>);

impl Replies {
    pub fn of(work: impl Future<Output = ()> + Send + 'static, messages: Messages) -> Self {
        Self { work: Work(Some(Box::pin(work))), messages }
    }

    pub async fn first(&mut self) -> Option<Box<ServerJsonRpcMessage>> {
        if let Some(work) = &mut self.work.0 {
            tokio::select! {
                biased;
                message = self.messages.recv() => return message,
                () = work => self.work.0 = None,
            }
        }
        self.messages.recv().await
    }

    pub fn rest(self) -> Messages {
        self.messages
    }
}

impl From<Messages> for Replies {
    fn from(messages: Messages) -> Self {
        Self { work: Work(None), messages }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        if let Some(work) = self.0.take()
            && let Ok(runtime) = Handle::try_current()
        {
            runtime.spawn(work);
        }
    }
}
