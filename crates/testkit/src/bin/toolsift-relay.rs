//! Usage: toolsift-relay COMMAND [ARGUMENT...] [--http PORT]
//!        toolsift-relay --url URL TOKEN
//!
//! The least that a proxy on rmcp can do: a typed server that hands each call to a typed client,
//! on one thread and with no checks. Benchmarks take it as the floor.

use std::{env, error::Error, net::Ipv4Addr, process::Stdio, sync::Arc};

use axum::{Router, serve::ListenerExt};
use rmcp::{
    ErrorData, Peer, RoleClient, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, ClientConfig, ProtocolVersion, ServerCapabilities,
        ServerConfig,
    },
    service::RequestContext,
    transport::{
        StreamableHttpClientTransport, StreamableHttpServerConfig, StreamableHttpService,
        io::stdio_pipes, streamable_http_client::StreamableHttpClientTransportConfig,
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
    // The version that toolsift speaks with the same servers.
    let client = ClientConfig::default().with_protocol_version(ProtocolVersion::V_2025_11_25);
    let client = match words {
        [option, url, token] if option == "--url" => {
            let config = StreamableHttpClientTransportConfig::with_uri(&**url).auth_header(token);
            // rmcp's own HTTP client would connect again for each call.
            client
                .serve(StreamableHttpClientTransport::with_client(reqwest::Client::new(), config))
                .await?
        }
        [program, arguments @ ..] => {
            let mut command = Command::new(program);
            let server =
                command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            client.serve(server.stdout.zip(server.stdin).ok_or("the server has no pipes")?).await?
        }
        [] => Err("name the server's command")?,
    };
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
