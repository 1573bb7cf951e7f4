"""Serves FastMCP's proxy and its BM25 search, in front of the servers in servers.json."""

import argparse
import json
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import uvloop
from fastmcp import Client, FastMCP
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy
from fastmcp.server.transforms.search import BM25SearchTransform


async def main(servers: dict[str, Any], port: int | None) -> None:
    gateway = FastMCP("fastmcp", transforms=[BM25SearchTransform()])
    async with AsyncExitStack() as stack:
        for name, launch in servers.items():
            # A connected client is shared. Any other would start a session for each call.
            client = await stack.enter_async_context(Client(StdioTransport(**launch)))
            gateway.mount(create_proxy(client), namespace=name)
        if port is None:
            await gateway.run_stdio_async(show_banner=False)
        else:
            await gateway.run_http_async(
                show_banner=False,
                port=port,
                json_response=True,
                uvicorn_config={"access_log": False, "timeout_keep_alive": 300},
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help="serve HTTP on this port, in place of stdio")
    config = json.loads(Path("servers.json").read_text())
    uvloop.run(main(config["mcpServers"], parser.parse_args().port))
