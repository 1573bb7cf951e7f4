//! Usage: toolsift-relay COMMAND [ARGUMENT...] [--http PORT]
//!
//! The least that a proxy on rmcp can do: a typed server that hands each call to a typed client,
//! on one thread and with no checks. Benchmarks take it as the floor.

use std::{env, error::Error, net::Ipv4Addr, process::Stdio, sync::Arc};

use axum::{Router, serve::ListenerExt};
use rmcp::{
    ErrorData, Peer, RoleClient, RoleServer, ServerHandler, ServiceExt,
    model::{CallToolRequestParams, CallToolResponse, ServerCapabilities, ServerConfig},
    service::RequestContext,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService, io::stdio_pipes,
        streamable_http_server::session::local::LocalSessionManager,
    },
};
use tokio::{net::TcpListener, process::Command};

#[derive(Clone)]
struct Relay(Peer<RoleClient>);

impl ServerHandler for Relay {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = self.0.call_tool_once(request).await;
        result.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let words = Vec::from_iter(env::args().skip(1));
    let (words, port) = match &words[..] {
        [words @ .., option, port] if option == "--http" => (words, Some(port.parse()?)),
        words => (words, None),
    };
    let (program, arguments) = words.split_first().ok_or("name the server's command")?;
    let mut command = Command::new(program);
    let mut server =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
    let client = ().serve(pipes).await?;
    let relay = Relay(client.peer().clone());
    match port {
        Some(port) => serve_http(relay, port).await?,
        None => drop(relay.serve(stdio_pipes()).await?.waiting().await?),
    }
    Ok(())
}

/// Without sessions or streams, which is rmcp's quickest way.
async fn serve_http(relay: Relay, port: u16) -> std::io::Result<()> {
    let mut config = StreamableHttpServerConfig::default();
    (config.legacy_session_mode, config.json_response) = (false, true);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(relay.clone()), sessions, config);
    let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let socket = socket.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(socket, Router::new().route_service("/mcp", service)).await
}
