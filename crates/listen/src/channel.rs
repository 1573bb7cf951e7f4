//! A running handler, and the transport that sorts its messages onto HTTP responses.

use std::{
    collections::HashMap,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientNotification, ClientRequest, Extensions, GetExtensions,
        GetMeta, InitializeRequestParams, JsonRpcMessage, JsonRpcRequest, RequestId,
        ServerJsonRpcMessage,
    },
    service::serve_directly_with_ct,
    transport::Transport,
};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolsift_wire::During;

use crate::limiter::Turn;

/// How many messages may wait for a client, on each stream.
const BACKLOG: usize = 64;

// Boxed, since a queue allocates room for many at once.
type Outbox = mpsc::Sender<Box<ServerJsonRpcMessage>>;
pub(crate) type Messages = mpsc::Receiver<Box<ServerJsonRpcMessage>>;

/// Starts a modern request. Dropping the guard cancels it.
pub(crate) fn serve_once(
    handler: impl ServerHandler,
    request: JsonRpcRequest<ClientRequest>,
) -> (Messages, DropGuard) {
    let meta = request.request.get_meta();
    let client = InitializeRequestParams::new(
        meta.client_capabilities().unwrap_or_default(),
        meta.client_info().unwrap_or_default(),
    )
    .with_protocol_version(meta.protocol_version().unwrap_or_default());
    let (outbox, messages) = mpsc::channel(BACKLOG);
    let ended = CancellationToken::new();
    let transport = Once { request: Some(request), outbox };
    let running = serve_directly_with_ct(handler, transport, Some(client), ended.clone());
    tokio::spawn(running.waiting());
    (messages, ended.drop_guard())
}

struct Once {
    request: Option<JsonRpcRequest<ClientRequest>>,
    outbox: Outbox,
}

impl Transport<RoleServer> for Once {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let outbox = self.outbox.clone();
        async move { outbox.send(message.into()).await.or(Err(io::ErrorKind::BrokenPipe.into())) }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        match self.request.take() {
            Some(request) => Some(JsonRpcMessage::Request(request)),
            // rmcp abandons a request soon after its input ends.
            None => std::future::pending().await,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The way to a legacy session's handler.
pub(crate) struct Channel {
    inbox: mpsc::Sender<Box<ClientJsonRpcMessage>>,
    requests: Requests,
}

/// The stream of each request that has not been answered. Its turn is here too, since it runs on
/// when its client leaves.
#[derive(Clone, Default)]
struct Requests(Arc<Mutex<HashMap<RequestId, Open>>>);

type Open = (Outbox, Option<Turn>);

impl Requests {
    fn lock(&self) -> MutexGuard<'_, HashMap<RequestId, Open>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Channel {
    /// Runs `handler` until `ended`. Also returns the messages that belong to no request.
    pub fn open(handler: impl ServerHandler, ended: CancellationToken) -> (Self, Messages) {
        let (inbox, received) = mpsc::channel(BACKLOG);
        let (unrelated, messages) = mpsc::channel(BACKLOG);
        let requests = Requests::default();
        let transport = Sorter { received, requests: requests.clone(), unrelated };
        tokio::spawn(async move {
            let _ends_the_session = ended.clone().drop_guard();
            if let Ok(running) = handler.serve_with_ct(transport, ended).await {
                let _ = running.waiting().await;
            }
        });
        (Self { inbox, requests }, messages)
    }

    /// Hands over a message. A request gets a stream, which ends with its answer.
    pub async fn deliver(
        &self,
        message: ClientJsonRpcMessage,
        turn: Option<Turn>,
    ) -> Result<Option<Messages>, ErrorData> {
        // First, since the client may leave during the wait.
        let place = self.inbox.reserve().await;
        let place = place.map_err(|_| ErrorData::invalid_request("the session has ended", None))?;
        let mut stream = None;
        match &message {
            JsonRpcMessage::Request(request) => {
                let mut requests = self.requests.lock();
                if requests.contains_key(&request.id) {
                    return Err(ErrorData::invalid_request("this id is in use", None));
                }
                let (outbox, messages) = mpsc::channel(BACKLOG);
                requests.insert(request.id.clone(), (outbox, turn));
                stream = Some(messages);
            }
            // A cancelled request gets no answer that would end its stream.
            JsonRpcMessage::Notification(sent)
                if let ClientNotification::CancelledNotification(cancelled) =
                    &sent.notification
                    && let Some(id) = &cancelled.params.request_id =>
            {
                self.requests.lock().remove(id);
            }
            _ => {}
        }
        place.send(message.into());
        Ok(stream)
    }
}

struct Sorter {
    received: mpsc::Receiver<Box<ClientJsonRpcMessage>>,
    requests: Requests,
    unrelated: Outbox,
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
            requests.get(id).map(|(stream, _)| stream.clone())
        };
        let stream = match &message {
            JsonRpcMessage::Request(sent) => during(sent.request.extensions()),
            JsonRpcMessage::Notification(sent) => during(sent.notification.extensions()),
            JsonRpcMessage::Response(sent) => requests.remove(&sent.id).map(|open| open.0),
            JsonRpcMessage::Error(sent) => {
                sent.id.as_ref().and_then(|id| Some(requests.remove(id)?.0))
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
        self.requests.lock().clear();
    }
}
