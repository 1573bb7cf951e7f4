//! Server-sent events, read as the HTML standard says: what makes no sense is ignored.
//!
//! `sse-stream` ends the stream at an unknown or repeated field, and at a byte that is not
//! UTF-8, where the official clients read on.

use bstr::ByteVec;
use sse_stream::Sse;
use toolsift_wire::make_room;

#[derive(Default)]
pub(super) struct EventReader {
    line: Vec<u8>,
    event: Sse,
    is_past_first_line: bool,
    /// A line feed that comes next belongs to the same line break.
    is_after_return: bool,
}

impl EventReader {
    /// The events that `chunk` completes.
    pub fn read(&mut self, mut chunk: &[u8]) -> Vec<Sse> {
        let mut events = Vec::new();
        while !chunk.is_empty() {
            let length = memchr::memchr2(b'\n', b'\r', chunk).map_or(chunk.len(), |end| end + 1);
            let part;
            (part, chunk) = chunk.split_at(length);
            let was_after_return =
                std::mem::replace(&mut self.is_after_return, part.ends_with(b"\r"));
            match part {
                b"\n" if was_after_return => {}
                [end @ .., b'\n' | b'\r'] => {
                    self.hold(end);
                    events.extend(self.end_line());
                }
                opening => self.hold(opening),
            }
        }
        events
    }

    fn hold(&mut self, part: &[u8]) {
        make_room(&mut self.line, part.len());
        self.line.extend_from_slice(part);
    }

    /// The size of the event so far.
    pub fn held_bytes(&self) -> usize {
        self.line.len() + self.event.data.as_ref().map_or(0, String::len)
    }

    fn end_line(&mut self) -> Option<Sse> {
        let mut text = std::mem::take(&mut self.line).into_string_lossy();
        let is_first = !std::mem::replace(&mut self.is_past_first_line, true);
        let line = text.strip_prefix('\u{feff}').filter(|_| is_first).unwrap_or(&text);
        if line.is_empty() {
            return Some(std::mem::take(&mut self.event)).filter(|event| *event != Sse::default());
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.trim_prefix(' ');
        let Sse { event, data, id, retry } = &mut self.event;
        match (field, data.as_mut()) {
            ("data", Some(data)) => data.extend(["\n", value]),
            ("data", None) => {
                text.drain(..text.len() - value.len());
                *data = Some(text);
            }
            ("event", _) => *event = (!value.is_empty()).then(|| value.to_owned()),
            ("id", _) if !value.contains('\0') => *id = Some(value.to_owned()),
            ("retry", _) => *retry = value.trim_ascii().parse().ok().or(*retry),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_make_no_sense_are_ignored_wherever_chunks_end() {
        let stream = b"\xef\xbb\xbfevent: a\r\nevent:b\rping\nx-trace: 1\nretry: 5\nretry: soon\n\
            id: 1\nid: 2\nid: \0\ndata\ndata:  \xff\r\n\r\n: note\n\nevent:\ndata: c\n\ndata: cut";
        let first = Sse::default().event("b").retry(5).id("2").data("\n \u{fffd}");
        for size in 1..=stream.len() {
            let mut reader = EventReader::default();
            let events: Vec<_> = stream.chunks(size).flat_map(|chunk| reader.read(chunk)).collect();
            assert_eq!(events, [first.clone(), Sse::default().data("c")], "chunks of {size}");
        }
    }
}
