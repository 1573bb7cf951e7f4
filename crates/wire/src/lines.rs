use std::{
    io::{self, Cursor},
    sync::Arc,
};

use futures::FutureExt;
use rmcp::{
    ErrorData, RoleClient, RoleServer,
    model::{
        ClientJsonRpcMessage, ClientRequest, ClientResult, CustomRequest, CustomResult, JsonObject,
        JsonRpcMessage, RequestMetaObject, ServerJsonRpcMessage,
    },
    service::{RxJsonRpcMessage, ServiceRole, TxJsonRpcMessage},
    transport::Transport,
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::Mutex,
};

use crate::{
    Decoded, MAX_MESSAGE_BYTES, Malformed, RAW, RawObject, Results, decode, decode::Envelope,
};

/// How much of each end of an oversized line is kept, to find its id.
const KEPT_END: usize = 1024;
const READ_BUFFER: usize = 64 << 10;

/// MCP's stdio framing, one message a line, with results kept as text.
pub struct LineTransport<R, W> {
    reader: BufReader<R>,
    writer: Arc<Mutex<Option<Writer<W>>>>,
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

struct Writer<W> {
    pipe: W,
    /// rmcp drops a send when its request is cancelled, so the next must finish the line.
    unsent: Cursor<Vec<u8>>,
}

async fn write_line<W: AsyncWrite + Unpin>(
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
            let line = self.next_line().await?;
            match S::decode(line, self.results) {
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

/// What differs between talking to a server and talking to a client.
pub trait Side: ServiceRole {
    /// Writes a message, and notes how the results that follow must be read.
    fn encode(
        message: &TxJsonRpcMessage<Self>,
        results: &mut Results,
    ) -> serde_json::Result<Vec<u8>>;

    /// Reads a line. The error is the refusal to send back, if any.
    fn decode(
        line: Result<String, Malformed>,
        results: Results,
    ) -> Result<RxJsonRpcMessage<Self>, Option<TxJsonRpcMessage<Self>>>;
}

impl Side for RoleClient {
    fn encode(
        message: &ClientJsonRpcMessage,
        results: &mut Results,
    ) -> serde_json::Result<Vec<u8>> {
        if let JsonRpcMessage::Request(_) = message {
            *results = Results::expected_for(message);
        }
        serde_json::to_vec(message)
    }

    fn decode(
        line: Result<String, Malformed>,
        results: Results,
    ) -> Result<ServerJsonRpcMessage, Option<ClientJsonRpcMessage>> {
        match line.map_or_else(Decoded::Malformed, |line| decode(&line, results)) {
            // It could not read a request, and cannot say which.
            Decoded::Message(JsonRpcMessage::Error(error)) if error.id.is_none() => {
                Malformed::reply(None, error.error.message).into_reply().ok_or(None)
            }
            Decoded::Message(message) => Ok(message),
            Decoded::Malformed(malformed) => malformed.into_reply().ok_or(None),
            Decoded::Noise => Err(None),
        }
    }
}

impl Side for RoleServer {
    fn encode(message: &ServerJsonRpcMessage, _: &mut Results) -> serde_json::Result<Vec<u8>> {
        let JsonRpcMessage::Response(response) = message else {
            return serde_json::to_vec(message);
        };
        let id = serde_json::to_string(&response.id)?;
        let opening = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":"#);
        let Some(line) = RawObject::written(&response.result, &opening) else {
            return serde_json::to_vec(message);
        };
        let mut line = (line + "}").into_bytes();
        // An HTTP server may indent its JSON. There, a line break is only ever white space.
        if memchr::memchr2(b'\n', b'\r', &line).is_some() {
            line.iter_mut().filter(|byte| matches!(byte, b'\n' | b'\r')).for_each(|it| *it = b' ');
        }
        Ok(line)
    }

    fn decode(
        line: Result<String, Malformed>,
        _: Results,
    ) -> Result<ClientJsonRpcMessage, Option<ServerJsonRpcMessage>> {
        let Malformed { id, cause, .. } = match line {
            Ok(line) => match line.trim_start_matches('\u{feff}').trim() {
                "" => return Err(None),
                text => match decode_request(text) {
                    Ok(message) => return Ok(message),
                    Err(cause) => Malformed::new(text, cause),
                },
            },
            Err(malformed) => malformed,
        };
        let error = ErrorData::parse_error(format!("unreadable message: {cause}"), None);
        Err(Some(JsonRpcMessage::error(error, id)))
    }
}

fn decode_request(text: &str) -> serde_json::Result<ClientJsonRpcMessage> {
    const RAW_GROUPS: [&str; 6] =
        ["tools/", "prompts/", "resources/", "completion/", "logging/", RAW];
    match serde_json::from_str(text)? {
        Envelope { id: Some(id), method: Some(method), params, .. }
            if RAW_GROUPS.iter().any(|group| method.starts_with(group)) =>
        {
            let mut params: JsonObject =
                serde_json::from_str(params.map_or("{}", |params| params.get()))?;
            let meta = params.shift_remove("_meta");
            let mut request = CustomRequest::new(format!("{RAW}{method}"), Some(params.into()));
            if let Some(Value::Object(meta)) = meta {
                request.extensions.insert(RequestMetaObject::from(meta));
            }
            Ok(JsonRpcMessage::request(ClientRequest::CustomRequest(request), id))
        }
        // The answer to a server's question, which gets it whole.
        Envelope { id: Some(id), method: None, result: Some(result), .. } => {
            let answer = CustomResult(serde_json::from_str(&result.to_string())?);
            Ok(JsonRpcMessage::response(ClientResult::CustomResult(answer), id))
        }
        _ => serde_json::from_str(text),
    }
}
