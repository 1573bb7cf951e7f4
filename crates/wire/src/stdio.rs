use std::io;

use rmcp::{
    RoleServer,
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, ServerJsonRpcMessage},
    transport::{Transport, io::stdio_pipes},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::watch,
};

use crate::{LineTransport, ids::Ids};

type Reader = Box<dyn AsyncRead + Unpin + Send>;
type Writer = Box<dyn AsyncWrite + Unpin + Send>;

/// A client on stdin and stdout.
///
/// rmcp abandons calls 5 s after its input ends, but a script closes stdin as soon as it has
/// written them. So the end is held back until they are answered, or nobody reads stdout.
pub struct Stdio {
    lines: LineTransport<Reader, Writer>,
    /// Each call under way holds a receiver.
    calls: watch::Sender<()>,
    ids: Ids,
    has_ended: bool,
}

impl Stdio {
    pub fn open() -> Self {
        let (stdin, stdout) = sockets().unwrap_or_else(|_| {
            let (stdin, stdout) = stdio_pipes();
            (Box::new(stdin), Box::new(stdout))
        });
        let lines = LineTransport::new(stdin, stdout);
        Self { lines, calls: watch::Sender::new(()), ids: Ids::default(), has_ended: false }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.ids.sending(&mut message);
        Transport::<RoleServer>::send(&mut self.lines, message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if !self.has_ended
            && let Some(mut message) = Transport::<RoleServer>::receive(&mut self.lines).await
        {
            self.ids.received(&mut message);
            if let JsonRpcMessage::Request(request) = &mut message
                && let ClientRequest::CustomRequest(call) = &mut request.request
            {
                call.extensions.insert(self.calls.subscribe());
            }
            return Some(message);
        }
        self.has_ended = true;
        tokio::select! {
            () = self.calls.closed() => None,
            Ok(()) = stdout_closed() => None,
        }
    }

    async fn close(&mut self) -> io::Result<()> {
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
