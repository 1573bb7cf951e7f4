//! Connections: their limits, and closing them without losing a request.

use std::{pin::pin, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::Request,
    http::{HeaderValue, header},
    response::Response,
};
use futures::{FutureExt, future::BoxFuture};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

const MOST_CONNECTIONS: usize = 16_384;
const MAX_HEADER_BYTES: usize = 256 << 10;
/// It also ends an idle connection, so it is longer than the minute for which proxies reuse one.
const HEADER_TIME: Duration = Duration::from_secs(75);
/// Accepting fails while descriptors are used up, and would fail again at once.
const AFTER_FAILURE: Duration = Duration::from_millis(250);
/// For the handshakes that have begun when the socket stops taking new ones.
const HANDSHAKE_TIME: Duration = Duration::from_millis(100);
/// For a request that is on its way over a connection which looks idle.
const LINGER: Duration = Duration::from_secs(1);

type Answer = dyn Fn(Request) -> BoxFuture<'static, Response> + Send + Sync;

#[derive(Default)]
pub(crate) struct Connections {
    /// From here on each response closes its connection, which tells the client not to reuse it.
    pub draining: CancellationToken,
    /// The socket has been closed.
    pub closed: CancellationToken,
    idle_ones_end: CancellationToken,
    open: TaskTracker,
}

impl Connections {
    /// Accepts connections until `stop`, and closes the socket.
    pub async fn accept(
        &self,
        socket: TcpListener,
        answer: impl Fn(Request) -> BoxFuture<'static, Response> + Send + Sync + 'static,
        stop: impl Future<Output = ()>,
    ) {
        let answer = Arc::new(answer);
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let accepting = async {
            while let Ok(place) = places.clone().acquire_owned().await {
                match socket.accept().await {
                    Ok((stream, _)) => self.serve(stream, answer.clone(), place),
                    Err(cause) => {
                        tracing::warn!("cannot accept a connection: {cause}");
                        sleep(AFTER_FAILURE).await;
                    }
                }
            }
        };
        let stopping = async {
            stop.await;
            ignore_new_handshakes(&socket);
            sleep(HANDSHAKE_TIME).await;
        };
        // Closing resets whatever waits to be accepted, so that goes first.
        tokio::select! {
            biased;
            () = accepting => {}
            () = stopping => {}
        }
        drop(socket);
        self.closed.cancel();
    }

    /// Waits until every request has had its response.
    pub async fn finish(&self) {
        self.open.close();
        let _ = timeout(LINGER, self.open.wait()).await;
        self.idle_ones_end.cancel();
        self.open.wait().await;
    }

    fn serve(&self, stream: TcpStream, answer: Arc<Answer>, place: OwnedSemaphorePermit) {
        let _ = stream.set_nodelay(true);
        let draining = self.draining.clone();
        let service = service_fn(move |request: Request<_>| {
            let draining = draining.clone();
            answer(request.map(Body::new)).map(move |mut response| {
                if draining.is_cancelled() {
                    let close = HeaderValue::from_static("close");
                    response.headers_mut().insert(header::CONNECTION, close);
                }
                Ok::<_, !>(response)
            })
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIME);
        http.max_buf_size(MAX_HEADER_BYTES);
        let connection = http.serve_connection(TokioIo::new(stream), service);
        let ends_if_idle = self.idle_ones_end.child_token();
        self.open.spawn(async move {
            let (mut connection, _place) = (pin!(connection), place);
            tokio::select! {
                biased;
                _ = connection.as_mut() => return,
                () = ends_if_idle.cancelled() => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        });
    }
}

/// A client that connects just before the socket closes sends its request, and is reset. It
/// cannot tell that from a crash, so it may not try elsewhere. With its SYN dropped, it repeats
/// that, and is refused before it has sent anything.
#[cfg(target_os = "linux")]
fn ignore_new_handshakes(socket: &TcpListener) {
    use socket2::{SockFilter, SockRef};

    // Classic BPF, which sees a segment from its TCP header on.
    const LOAD_BYTE: u16 = 0x30;
    const JUMP_IF_SET: u16 = 0x45;
    const KEEP_BYTES: u16 = 0x06;
    const FLAGS: u32 = 13;
    const SYN: u32 = 0x02;
    let _ = SockRef::from(socket).attach_filter(&[
        SockFilter::new(LOAD_BYTE, 0, 0, FLAGS),
        SockFilter::new(JUMP_IF_SET, 0, 1, SYN),
        SockFilter::new(KEEP_BYTES, 0, 0, 0),
        SockFilter::new(KEEP_BYTES, 0, 0, u32::MAX),
    ]);
}

#[cfg(not(target_os = "linux"))]
fn ignore_new_handshakes(_: &TcpListener) {}
