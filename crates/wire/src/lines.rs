use std::{
    io::{self, Cursor},
    sync::Arc,
};

use futures::FutureExt;
use rmcp::{
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::Mutex,
};

use crate::{MAX_MESSAGE_BYTES, Malformed, Results, Side};

/// How much of each end of an oversized line is kept, to find its id.
const KEPT_END: usize = 1024;
const READ_BUFFER: usize = 64 << 10;

/// MCP's stdio framing, one message a line, with results kept as text.
pub struct LineTransport<R, W> {
    reader: BufReader<R>,
    pub(crate) writer: Arc<Mutex<Option<Writer<W>>>>,
    /// The line so far. rmcp drops `receive` whenever anything else happens.
    line: Vec<u8>,
    oversized: bool,
    results: Results,
}

impl<R, W> LineTransport<R, W>
where
    R: AsyncRead + Unpin,
    W: AsyncWrite + Unpin,
{
    pub fn new(reader: R, writer: W) -> Self {
        Self {
            reader: BufReader::with_capacity(READ_BUFFER, reader),
            writer: Arc::new(Mutex::new(Some(Writer { pipe: writer, unsent: Cursor::default() }))),
            line: Vec::new(),
            oversized: false,
            results: Results::Typed,
        }
    }

    async fn next_line(&mut self) -> Option<Result<String, Malformed>> {
        loop {
            let room = (MAX_MESSAGE_BYTES + 1 - self.line.len()) as u64;
            let mut reader = (&mut self.reader).take(room);
            let read = reader.read_until(b'\n', &mut self.line).await.ok()?;
            if self.line.ends_with(b"\n") || (read == 0 && !self.line.is_empty()) {
                break;
            } else if read == 0 {
                return None;
            } else if self.line.len() > MAX_MESSAGE_BYTES {
                self.oversized = true;
                self.line.drain(KEPT_END..self.line.len() - KEPT_END);
            }
        }
        let line = String::from_utf8(std::mem::take(&mut self.line))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        if std::mem::take(&mut self.oversized) {
            return Some(Err(Malformed::new(&line, crate::too_large())));
        }
        Some(Ok(line))
    }
}

pub(crate) struct Writer<W> {
    pipe: W,
    /// rmcp drops a send when its request is cancelled, so the next must finish the line.
    unsent: Cursor<Vec<u8>>,
}

pub(crate) async fn write_line<W: AsyncWrite + Unpin>(
    writer: Arc<Mutex<Option<Writer<W>>>>,
    line: serde_json::Result<Vec<u8>>,
) -> io::Result<()> {
    let mut line = line?;
    line.push(b'\n');
    let mut writer = writer.lock().await;
    let Writer { pipe, unsent } = writer.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
    pipe.write_all_buf(unsent).await?;
    *unsent = Cursor::new(line);
    pipe.write_all_buf(unsent).await?;
    *unsent = Cursor::default();
    pipe.flush().await
}

impl<S, R, W> Transport<S> for LineTransport<R, W>
where
    S: Side,
    R: AsyncRead + Unpin + Send,
    W: AsyncWrite + Unpin + Send + 'static,
{
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<S>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut write =
            Box::pin(write_line(self.writer.clone(), S::encode(&message, &mut self.results)));
        // Nearly always the pipe has room, and the peer need not wait for rmcp to spawn a task.
        match (&mut write).now_or_never() {
            Some(outcome) => std::future::ready(outcome).left_future(),
            None => write.right_future(),
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<S>> {
        loop {
            let decoded = match self.next_line().await? {
                Ok(line) => S::decode(Ok(&line), self.results),
                Err(malformed) => S::decode(Err(malformed), self.results),
            };
            match decoded {
                Ok(message) => return Some(message),
                // Spawned, so that dropping `receive` cannot cut the line short.
                Err(Some(refusal)) => drop(tokio::spawn(Transport::<S>::send(self, refusal))),
                Err(None) => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.lock().await.take();
        Ok(())
    }
}
