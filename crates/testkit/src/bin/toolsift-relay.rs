//! Usage: toolsift-relay COMMAND [ARGUMENT...]
//!
//! The least that a proxy on rmcp can do: a typed server that hands each call to a typed client,
//! on one thread and with no checks. Benchmarks take it as the floor.

use std::{env, error::Error, process::Stdio};

use rmcp::{
    ErrorData, Peer, RoleClient, RoleServer, ServerHandler, ServiceExt,
    model::{CallToolRequestParams, CallToolResponse, ServerCapabilities, ServerConfig},
    service::RequestContext,
    transport::io::stdio_pipes,
};
use tokio::process::Command;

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
    let mut words = env::args_os().skip(1);
    let mut command = Command::new(words.next().ok_or("name the server's command")?);
    let mut server = command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let pipes = server.stdout.take().zip(server.stdin.take()).ok_or("the server has no pipes")?;
    let client = ().serve(pipes).await?;
    Relay(client.peer().clone()).serve(stdio_pipes()).await?.waiting().await?;
    Ok(())
}
