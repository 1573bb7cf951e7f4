"""Serves Ratel's search and invoke tools on stdio, in front of the servers in servers.json."""

import argparse
import json
import time
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

import uvloop
from mcp import ClientSession, StdioServerParameters, stdio_client, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from ratel_ai import ExecutableTool, ToolCatalog, invoke_tool_tool, search_capabilities_tool


async def connect(stack: AsyncExitStack, name: str, launch: dict[str, Any]) -> list[ExecutableTool]:
    """Stands in for register_mcp_server, which loses the schemas with version 2 of the SDK."""
    streams = await stack.enter_async_context(stdio_client(StdioServerParameters(**launch)))
    session = await stack.enter_async_context(ClientSession(*streams))
    await session.initialize()
    return [
        ExecutableTool(
            id=f"{name}__{tool.name}",
            name=tool.name,
            description=tool.description or "",
            input_schema=tool.input_schema,
            output_schema=tool.output_schema or {"type": "object"},
            execute=partial(session.call_tool, tool.name),
        )
        for tool in (await session.list_tools()).tools
    ]


def serve(catalog: ToolCatalog, is_hybrid: bool) -> Server[Any]:
    tools = {
        tool.id: tool for tool in [search_capabilities_tool(catalog), invoke_tool_tool(catalog)]
    }

    async def timed_search(query: str) -> dict[str, object]:
        started = time.perf_counter_ns()
        hits = await catalog.search_async(query, 5) if is_hybrid else catalog.search(query, 5)
        nanoseconds = time.perf_counter_ns() - started
        return {"nanoseconds": nanoseconds, "hits": [hit.tool_id for hit in hits]}

    async def list_tools(
        _context: ServerRequestContext[Any], _params: object
    ) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[
                types.Tool(name=name, description=tool.description, input_schema=tool.input_schema)
                for name, tool in tools.items()
            ]
        )

    async def call_tool(
        _context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = params.arguments or {}
        result: Any
        if params.name == "timed_search":
            result = await timed_search(arguments["query"])
        else:
            execute: Any = tools[params.name].execute
            result = await execute(arguments)
        if isinstance(result, types.CallToolResult):
            return result
        return types.CallToolResult(content=[types.TextContent(text=json.dumps(result))])

    return Server("ratel", on_list_tools=list_tools, on_call_tool=call_tool)


async def main(servers: dict[str, Any], model: str | None, tools_each: int | None) -> None:
    catalog = ToolCatalog(method="hybrid", embedding=model) if model else ToolCatalog()
    async with AsyncExitStack() as stack:
        listings = [await connect(stack, name, launch) for name, launch in servers.items()]
        await catalog.register([tool for listing in listings for tool in listing[:tools_each]])
        server = serve(catalog, is_hybrid=model is not None)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a folder with the model for hybrid search")
    parser.add_argument("--tools-each", type=int, help="take only so many tools of each server")
    options = parser.parse_args()
    config = json.loads(Path("servers.json").read_text())
    uvloop.run(main(config["mcpServers"], options.model, options.tools_each))
