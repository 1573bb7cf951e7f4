//! The requests under way, and the transport that sorts a handler's messages onto their streams.

use std::{
    collections::{HashMap, hash_map::Entry},
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rmcp::{
    ErrorData, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientRequest, Extensions, GetExtensions, JsonRpcMessage, RequestId,
        ServerJsonRpcMessage,
    },
    transport::Transport,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use toolsift_wire::{During, Shortcut, answer_to};

use crate::{
    limiter::Turn,
    replies::{BACKLOG, Messages, Outbox, Replies},
};

pub(crate) type Inbox = mpsc::Sender<Box<ClientJsonRpcMessage>>;

#[derive(Clone, Default)]
pub(crate) struct Requests(Arc<Mutex<HashMap<RequestId, Open>>>);

/// A request that has not been answered.
struct Open {
    stream: Outbox,
    /// It is here, since a request runs on when its client leaves.
    _turn: Option<Turn>,
    /// Of one that took the shortcut, and so takes itself out.
    stop: Option<CancellationToken>,
    is_withdrawn: bool,
}

impl Requests {
    /// Opens a stream, which ends with the request's answer.
    pub fn open(
        &self,
        key: RequestId,
        turn: Option<Turn>,
        stop: Option<CancellationToken>,
    ) -> Result<Messages, ErrorData> {
        let mut requests = self.lock();
        let Entry::Vacant(place) = requests.entry(key) else {
            return Err(ErrorData::invalid_request("this id is in use", None));
        };
        let (stream, messages) = mpsc::channel(BACKLOG);
        place.insert(Open { stream, _turn: turn, stop, is_withdrawn: false });
        Ok(messages)
    }

    /// Runs a request that its handler knows as `key`, and its client as `id`.
    pub fn run(
        &self,
        shortcut: &Shortcut,
        key: RequestId,
        id: RequestId,
        request: ClientRequest,
        turn: Option<Turn>,
    ) -> Result<(Replies, CancellationToken), ErrorData> {
        let (answer, stop) = shortcut.answer(key.clone(), request);
        let messages = self.open(key.clone(), turn, Some(stop.clone()))?;
        let requests = self.clone();
        let work = async move {
            let answer = Box::new(answer_to(id, answer.await));
            let open = requests.lock().remove(&key).filter(|open| !open.is_withdrawn);
            if let Some(stream) = open.map(|open| open.stream) {
                let _ = stream.send(answer).await;
            }
        };
        Ok((Replies::of(work, messages), stop))
    }

    /// Its client has cancelled it, so it gets no answer that would end its stream.
    pub fn withdraw(&self, key: &RequestId) {
        let mut requests = self.lock();
        match requests.get_mut(key) {
            Some(Open { stop: Some(stop), is_withdrawn, .. }) => {
                *is_withdrawn = true;
                stop.cancel();
            }
            _ => drop(requests.remove(key)),
        }
    }

    /// Ends them all. One that took the shortcut still tells its client so.
    pub fn stop(&self) {
        self.lock().retain(|_, open| open.stop.as_ref().inspect(|stop| stop.cancel()).is_some());
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, Open>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Sorter {
    received: mpsc::Receiver<Box<ClientJsonRpcMessage>>,
    requests: Requests,
    unrelated: Outbox,
}

impl Sorter {
    /// Also returns the way in, and the messages that belong to no request.
    pub fn new(requests: Requests) -> (Self, Inbox, Messages) {
        let (inbox, received) = mpsc::channel(BACKLOG);
        let (unrelated, messages) = mpsc::channel(BACKLOG);
        (Self { received, requests, unrelated }, inbox, messages)
    }
}

impl Transport<RoleServer> for Sorter {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut requests = self.requests.lock();
        let during = |extensions: &Extensions| {
            let During(id) = extensions.get()?;
            requests.get(id).map(|open| open.stream.clone())
        };
        let stream = match &message {
            JsonRpcMessage::Request(sent) => during(sent.request.extensions()),
            JsonRpcMessage::Notification(sent) => during(sent.notification.extensions()),
            JsonRpcMessage::Response(sent) => requests.remove(&sent.id).map(|open| open.stream),
            JsonRpcMessage::Error(sent) => {
                sent.id.as_ref().and_then(|id| Some(requests.remove(id)?.stream))
            }
        };
        let unrelated = self.unrelated.clone();
        async move {
            if let Some(stream) = stream
                && let Ok(place) = stream.reserve().await
            {
                place.send(message.into());
                return Ok(());
            }
            // The client may never open a stream for these, so nothing waits for room.
            match message {
                JsonRpcMessage::Request(_) => {
                    return unrelated.try_send(message.into()).map_err(|_| {
                        io::Error::other("the client does not read the session's stream")
                    });
                }
                JsonRpcMessage::Notification(_) => drop(unrelated.try_send(message.into())),
                JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => {}
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.received.recv().await.map(|message| *message)
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Sorter {
    fn drop(&mut self) {
        self.received.close();
        self.requests.stop();
    }
}
