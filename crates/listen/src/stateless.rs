//! Modern requests, which have no session and each a handler of its own.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use rmcp::{
    ErrorData, Peer, RoleServer, ServerHandler,
    model::{
        ClientJsonRpcMessage, ClientRequest, GetMeta, InitializeRequestParams, JsonRpcMessage,
        JsonRpcRequest, RequestId, ServerJsonRpcMessage,
    },
    service::{serve_directly, serve_directly_with_ct},
    transport::Transport,
};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolsift_wire::Shortcut;

use crate::{
    replies::{BACKLOG, Outbox, Replies},
    sorter::{Inbox, Requests, Sorter},
};

/// Starting a loop of rmcp's costs more than a call. So calls share one, which only carries what
/// their handlers send, and knows each by a number of ours.
pub(crate) struct Stateless {
    requests: Requests,
    peer: Arc<Peer<RoleServer>>,
    last_number: AtomicI64,
    _running: Inbox,
}

struct Nobody;

impl ServerHandler for Nobody {}

impl Stateless {
    pub fn new() -> Self {
        let requests = Requests::default();
        let (sorter, _running, _) = Sorter::new(requests.clone());
        let running = serve_directly(Nobody, sorter, None);
        let peer = running.peer().clone().into();
        tokio::spawn(running.waiting());
        Self { requests, peer, last_number: AtomicI64::new(0), _running }
    }

    /// Dropping the guard cancels it.
    pub fn start(
        &self,
        handler: impl ServerHandler,
        mut sent: JsonRpcRequest<ClientRequest>,
    ) -> Result<(Replies, DropGuard), ErrorData> {
        let Some(request) = Shortcut::take(&mut sent.request) else {
            return Ok(serve_once(handler, sent));
        };
        let shortcut = Shortcut { handler: Arc::new(handler), peer: self.peer.clone() };
        let key = RequestId::Number(self.last_number.fetch_add(1, Relaxed));
        let (replies, stop) = self.requests.run(&shortcut, key, sent.id, request, None)?;
        Ok((replies, stop.drop_guard()))
    }
}

fn serve_once(
    handler: impl ServerHandler,
    request: JsonRpcRequest<ClientRequest>,
) -> (Replies, DropGuard) {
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
    (messages.into(), ended.drop_guard())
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
