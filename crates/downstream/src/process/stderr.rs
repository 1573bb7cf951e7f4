//! A server's stderr. Left unread, its pipe would fill and stall the server.

use std::collections::VecDeque;

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::ChildStderr,
    sync::watch,
    task::AbortHandle,
};
use toolsift_config::{Redactor, ServerConfig};

/// A longer line is dropped, not cut, since a cut could leave half a secret unrecognised.
const LONGEST_LINE: u64 = 8 << 10;
const KEPT_LINES: usize = 40;
const SHOWN_BYTES: usize = 700;

pub(super) struct Stderr {
    lines: watch::Receiver<VecDeque<String>>,
    redactor: Redactor,
    reader: AbortHandle,
}

impl Stderr {
    pub fn drain(pipe: ChildStderr, config: &ServerConfig) -> Self {
        let (kept, lines) = watch::channel(VecDeque::new());
        let (server, redactor) = (config.key.clone(), config.redactor.clone());
        let reader = tokio::spawn(async move {
            let mut pipe = BufReader::new(pipe);
            let (mut bytes, mut is_remainder) = (Vec::new(), false);
            while let Ok(1..) = (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await {
                let is_cut = bytes.len() as u64 == LONGEST_LINE && !bytes.ends_with(b"\n");
                let line = String::from_utf8_lossy(&bytes).trim().to_owned();
                if !is_cut && !is_remainder && !line.is_empty() {
                    tracing::debug!("{server}: {}", redactor.redact(&line));
                    kept.send_modify(|lines| {
                        lines.push_front(line);
                        lines.truncate(KEPT_LINES);
                    });
                }
                is_remainder = is_cut;
                bytes.clear();
            }
        });
        Self { lines, redactor: config.redactor.clone(), reader: reader.abort_handle() }
    }

    pub async fn closed(&mut self) {
        while self.lines.changed().await.is_ok() {}
    }

    /// A sentence that quotes the last lines, or nothing.
    pub fn last_lines(&self) -> String {
        let lines = self.lines.borrow();
        // Stack frames would push out the message that they follow.
        let telling = lines.iter().rev().filter(|line| !line.starts_with("at "));
        let text = telling.map(|line| self.redactor.redact(line)).collect::<Vec<_>>().join(" | ");
        match text.ceil_char_boundary(text.len().saturating_sub(SHOWN_BYTES)) {
            _ if text.is_empty() => text,
            0 => format!(". Its stderr: {text}"),
            start => format!(". Its stderr ends: …{}", &text[start..]),
        }
    }
}

impl Drop for Stderr {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
