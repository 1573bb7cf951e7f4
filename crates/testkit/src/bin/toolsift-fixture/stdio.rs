use std::{
    io::{self, Write},
    sync::Arc,
};

use crate::{Fault, protocol::Fixture};

/// Blocking reads on one thread keep the fixture's own latency low and steady.
pub async fn serve(fixture: Arc<Fixture>) -> io::Result<()> {
    let runtime = tokio::runtime::Handle::current();
    let reading = tokio::task::spawn_blocking(move || {
        let is_dirty = fixture.has(Fault::DirtyStdout);
        let dirt = if is_dirty { "Ready!\r\n{\"level\":\"info\",\"id\":0}\n\u{feff}" } else { "" };
        let send = Arc::new(move |line: String| {
            let _ = io::stdout().write_all(format!("{dirt}{line}\n").as_bytes());
        });
        for line in io::stdin().lines() {
            let line = line?;
            if is_dirty {
                writeln!(io::stdout(), "got {line} from the client")?;
            }
            let (fixture, send, message) =
                (fixture.clone(), send.clone(), serde_json::from_str(&line)?);
            let mut reply = Box::pin(async move { fixture.handle(message, &*send).await });
            if futures::FutureExt::now_or_never(&mut reply).is_none() {
                runtime.spawn(reply);
            }
        }
        fixture.record("eof");
        while fixture.has(Fault::IgnoreEof) {
            std::thread::park();
        }
        Ok(())
    });
    reading.await?
}
