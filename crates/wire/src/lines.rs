use std::io;

use bstr::ByteVec;
use rmcp::{
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, BufReader};

use crate::{
    MAX_MESSAGE_BYTES, Malformed, Results, Side, buffer::SMALL, make_room, sender::LineSender,
};

/// How much of each end of an oversized line is kept, to find its id.
const KEPT_END: usize = 1024;
const READ_BUFFER: usize = 64 << 10;

/// MCP's stdio framing, one message a line, with results kept as text.
pub struct LineTransport<R, W> {
    reader: BufReader<R>,
    sender: LineSender<W>,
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
            sender: LineSender::new(writer),
            line: Vec::new(),
            oversized: false,
            results: Results::Typed,
        }
    }

    pub(crate) fn sender(&self) -> LineSender<W> {
        self.sender.clone()
    }

    async fn next_line(&mut self) -> Option<Result<String, Malformed>> {
        loop {
            make_room(&mut self.line, 1);
            let end = self.line.capacity().clamp(SMALL, MAX_MESSAGE_BYTES + 1);
            let mut reader = (&mut self.reader).take((end - self.line.len()) as u64);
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
        let line = std::mem::take(&mut self.line).into_string_lossy();
        if std::mem::take(&mut self.oversized) {
            return Some(Err(Malformed::new(&line, crate::too_large())));
        }
        Some(Ok(line))
    }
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
        self.sender.send(S::encode(message, &mut self.results))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<S>> {
        loop {
            match S::decode(self.next_line().await?.map(Into::into), self.results) {
                Ok(message) => return Some(message),
                // Spawned, so that dropping `receive` cannot cut the line short.
                Err(Some(refusal)) => drop(tokio::spawn(Transport::<S>::send(self, refusal))),
                Err(None) => {}
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.sender.close().await;
        Ok(())
    }
}
