use std::{
    io,
    sync::{Arc, OnceLock},
};

use rmcp::{
    RoleServer, ServerHandler, ServiceExt,
    model::{
        ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, JsonRpcRequest, RequestId,
        ServerJsonRpcMessage,
    },
    service::ServerInitializeError,
    transport::{Transport, io::stdio_pipes},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::watch,
};
use tokio_util::sync::DropGuard;

use crate::{LineTransport, Results, Shortcut, Side, answer_to, cancelled};

type Reader = Box<dyn AsyncRead + Unpin + Send>;
type Writer = Box<dyn AsyncWrite + Unpin + Send>;

/// Serves a client on stdin and stdout, until it leaves.
pub async fn serve_stdio(handler: impl ServerHandler) -> Result<(), Box<ServerInitializeError>> {
    let (stdin, stdout) = sockets().unwrap_or_else(|_| {
        let (stdin, stdout) = stdio_pipes();
        (Box::new(stdin), Box::new(stdout))
    });
    let (handler, shortcut) = (Arc::new(handler), Arc::new(OnceLock::new()));
    let stdio = Stdio {
        lines: LineTransport::new(stdin, stdout),
        shortcut: shortcut.clone(),
        stops: Vec::new(),
        calls: watch::Sender::new(()),
        has_ended: false,
    };
    let running = handler.clone().serve(stdio).await?;
    let _ = shortcut.set(Shortcut { handler, peer: running.peer().clone().into() });
    let _ = running.waiting().await;
    Ok(())
}

/// rmcp abandons calls 5 s after its input ends, but a script closes stdin as soon as it has
/// written them. So the end is held back until they are answered, or nobody reads stdout.
struct Stdio {
    lines: LineTransport<Reader, Writer>,
    /// There is none before the handshake.
    shortcut: Arc<OnceLock<Shortcut>>,
    /// Of the requests that took it. Some clients give two the same id, and each gets its answer.
    stops: Vec<(RequestId, DropGuard)>,
    /// Each call under way holds a receiver.
    calls: watch::Sender<()>,
    has_ended: bool,
}

impl Stdio {
    /// Starts a request that can take the shortcut. All else is left to rmcp's loop.
    fn starts(&mut self, message: &mut ClientJsonRpcMessage) -> bool {
        if let Some(id) = cancelled(message) {
            self.stops.retain(|(own, _)| own != id);
        }
        let JsonRpcMessage::Request(JsonRpcRequest { id, request, .. }) = message else {
            return false;
        };
        let (id, under_way) = (id.clone(), self.calls.subscribe());
        let taken = self.shortcut.get().and_then(|it| Some((it, Shortcut::take(request)?)));
        let Some((shortcut, request)) = taken else {
            if let ClientRequest::CustomRequest(call) = request {
                call.extensions.insert(under_way);
            }
            return false;
        };
        let (answer, stop) = shortcut.answer(id.clone(), request);
        if self.stops.len() == self.stops.capacity() {
            self.stops.retain(|(_, stop)| !stop.token().is_cancelled());
            self.stops.reserve(self.stops.len());
        }
        self.stops.push((id.clone(), stop.clone().drop_guard()));
        let (sender, stop) = (self.lines.sender(), stop.drop_guard());
        tokio::spawn(async move {
            let (outcome, _under_way) = (answer.await, under_way);
            if !stop.token().is_cancelled() {
                let line = RoleServer::encode(answer_to(id, outcome), &mut Results::Typed);
                let _ = sender.send(line).await;
            }
        });
        true
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        Transport::<RoleServer>::send(&mut self.lines, message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while !self.has_ended
            && let Some(mut message) = Transport::<RoleServer>::receive(&mut self.lines).await
        {
            if !self.starts(&mut message) {
                return Some(message);
            }
        }
        self.has_ended = true;
        tokio::select! {
            () = self.calls.closed() => None,
            Ok(()) = stdout_closed() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stops.clear();
        Transport::<RoleServer>::close(&mut self.lines).await
    }
}

/// Node gives its children sockets, which rmcp would read and write through other threads.
#[cfg(unix)]
fn sockets() -> io::Result<(Reader, Writer)> {
    use std::os::{fd::AsFd, unix::net::UnixStream};
    let stdin = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let stdout = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
    // These fail for anything else.
    stdin.local_addr().and(stdout.local_addr())?;
    let adopt = |socket: UnixStream| {
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket).map(Box::new)
    };
    Ok((adopt(stdin)?, adopt(stdout)?))
}

#[cfg(not(unix))]
fn sockets() -> io::Result<(Reader, Writer)> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Fails where that cannot be seen, as for a file.
#[cfg(unix)]
async fn stdout_closed() -> io::Result<()> {
    use tokio::io::{Interest, unix::AsyncFd};
    #[expect(deprecated, reason = "it is unsound only if the descriptor is closed")]
    let stdout = AsyncFd::with_interest(io::stdout(), Interest::WRITABLE)?;
    loop {
        let mut state = stdout.writable().await?;
        if state.ready().is_write_closed() {
            return Ok(());
        }
        state.clear_ready();
    }
}

#[cfg(not(unix))]
async fn stdout_closed() -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
