//! Whole lines into a pipe, from any number of tasks.

use std::{
    io::{self, Cursor},
    sync::Arc,
};

use futures::FutureExt;
use tokio::{
    io::{AsyncWrite, AsyncWriteExt},
    sync::Mutex,
};

/// The writer is absent once it is closed.
pub(crate) struct LineSender<W>(Arc<Mutex<Option<Writer<W>>>>);

struct Writer<W> {
    pipe: W,
    /// rmcp drops a send when its request is cancelled, so the next must finish the line.
    unsent: Cursor<Vec<u8>>,
}

impl<W> Clone for LineSender<W> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<W: AsyncWrite + Unpin> LineSender<W> {
    pub fn new(pipe: W) -> Self {
        Self(Arc::new(Mutex::new(Some(Writer { pipe, unsent: Cursor::default() }))))
    }

    /// Starts at once. Nearly always the pipe has room, and its reader need not wait for rmcp to
    /// spawn a task.
    pub fn send(
        &self,
        line: serde_json::Result<Vec<u8>>,
    ) -> impl Future<Output = io::Result<()>> + use<W> {
        let mut write = Box::pin(self.clone().write(line));
        match (&mut write).now_or_never() {
            Some(outcome) => std::future::ready(outcome).left_future(),
            None => write.right_future(),
        }
    }

    async fn write(self, line: serde_json::Result<Vec<u8>>) -> io::Result<()> {
        let mut line = line?;
        line.push(b'\n');
        let mut writer = self.0.lock().await;
        let Writer { pipe, unsent } = writer.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        pipe.write_all_buf(unsent).await?;
        *unsent = Cursor::new(line);
        pipe.write_all_buf(unsent).await?;
        *unsent = Cursor::default();
        pipe.flush().await
    }

    pub async fn close(&self) {
        self.0.lock().await.take();
    }
}
