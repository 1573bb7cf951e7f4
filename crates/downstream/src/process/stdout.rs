//! A server's output, read ahead of the queue while the gateway is busy.
//!
//! The system reports what is readable in order of arrival. With a thousand clients, replies would
//! wait behind all of their requests, and every call would hold its memory for that long.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::{
    io::{AsyncRead, ReadBuf},
    process::ChildStdout,
};

/// rmcp tries to read whenever it has sent a request. A lone call makes fewer tries than this.
const PATIENCE: usize = 12;

pub(crate) struct Stdout {
    pipe: ChildStdout,
    vain_tries: usize,
}

impl From<ChildStdout> for Stdout {
    fn from(pipe: ChildStdout) -> Self {
        Self { pipe, vain_tries: 0 }
    }
}

impl AsyncRead for Stdout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.pipe).poll_read(context, buffer);
        self.vain_tries = if read.is_ready() { 0 } else { self.vain_tries + 1 };
        if self.vain_tries == PATIENCE {
            self.vain_tries = 0;
            // The pipe does not block, and tokio's own read will meet any error again.
            #[cfg(unix)]
            if let Ok(length) = rustix::io::read(&self.pipe, buffer.initialize_unfilled()) {
                buffer.advance(length);
                return Poll::Ready(Ok(()));
            }
        }
        read
    }
}
