"""The Python SDK as a client: it opens with `server/discover`. Start it with ./run."""

import json
import os
import re
from collections.abc import AsyncIterator
from pathlib import Path
from string import Template
from tempfile import mkdtemp
from typing import TypedDict

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import CallToolResult, ElicitRequestParams, ElicitResult, TextContent


class Call(TypedDict):
    query: str
    tool: str
    arguments: dict[str, object]
    shows: str


CONFIG = Path(__file__).with_name("servers.json")
CALLS: dict[str, list[Call]] = json.loads(CONFIG.with_name("calls.json").read_bytes())

pytestmark = pytest.mark.anyio


def environment() -> dict[str, str]:
    """Each connection keeps its own state, so that one's writes cannot answer another's reads."""
    return {**os.environ, "STATE": mkdtemp(), "TOOLSIFT_HOME": mkdtemp()}


def directly(name: str) -> Client:
    env = environment()
    server = json.loads(Template(CONFIG.read_text()).substitute(env))["mcpServers"][name]
    if "url" in server:
        return Client(server["url"])
    return Client(StdioServerParameters(**server | {"env": env | server.get("env", {})}))


def payload(result: CallToolResult) -> str:
    """Leaves out `_meta`, where whoever answered names itself."""
    fields = {"content", "structured_content", "is_error"}
    return result.model_dump_json(include=fields, by_alias=True, exclude_none=True, indent=2)


def text(result: CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, TextContent))


@pytest.fixture(scope="module")
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture(scope="module")
async def gateway() -> AsyncIterator[Client]:
    command, args = os.environ["TOOLSIFT_BIN"], ["serve", "--config", str(CONFIG)]
    server = StdioServerParameters(command=command, args=args, env=environment())
    async with Client(server, read_timeout_seconds=60) as client:
        yield client


async def test_negotiates_the_modern_protocol(gateway: Client) -> None:
    assert gateway.protocol_version == "2026-07-28"


async def test_lists_its_own_tools_and_none_of_the_servers(gateway: Client) -> None:
    listing = await gateway.list_tools()
    parameters = {tool.name: set(tool.input_schema["properties"]) for tool in listing.tools}
    assert parameters["search_tools"] >= {"query", "queries", "server", "limit", "format"}
    assert parameters["call_tool"] >= {"name", "arguments"}
    assert not any("__" in name for name in parameters)


@pytest.mark.parametrize("server", CALLS)
async def test_finds_tools(gateway: Client, server: str) -> None:
    for call in CALLS[server]:
        reply = text(await gateway.call_tool("search_tools", {"query": call["query"]}))
        assert re.search(rf"^{server}__{call['tool']}\(", reply, re.MULTILINE), reply


@pytest.mark.parametrize("server", CALLS)
async def test_answers_as_the_server_does(gateway: Client, server: str) -> None:
    async with directly(server) as direct:
        for call in CALLS[server]:
            tool, arguments = call["tool"], call["arguments"]
            request = {"name": f"{server}__{tool}", "arguments": arguments}
            result = await gateway.call_tool("call_tool", request)
            assert payload(result) == payload(await direct.call_tool(tool, arguments))
            assert not result.is_error
            assert call["shows"] in payload(result)


async def test_wrong_arguments_draw_the_signature(gateway: Client) -> None:
    request = {"name": "everything__get-sum", "arguments": {"a": "two"}}
    result = await gateway.call_tool("call_tool", request)
    assert result.is_error
    assert re.search(r"everything__get-sum\(.*a: number.*b: number", text(result), re.DOTALL)


async def test_an_unknown_name_draws_near_names(gateway: Client) -> None:
    result = await gateway.call_tool("call_tool", {"name": "git__git_stauts", "arguments": {}})
    assert result.is_error
    assert "git__git_status" in text(result)


async def test_the_policy_asks_the_user_and_guards_the_read_only_route() -> None:
    questions: list[str] = []

    async def no_then_yes(context: object, params: ElicitRequestParams) -> ElicitResult:
        questions.append(params.message)
        return ElicitResult(action="decline" if len(questions) == 1 else "accept")

    env, args = environment(), ["serve", "--config", str(CONFIG.with_name("guarded.toml"))]
    server = StdioServerParameters(command=env["TOOLSIFT_BIN"], args=args, env=env)
    path = f"{env['STATE']}/note.txt"
    write = {"name": "filesystem__write_file", "arguments": {"path": path, "content": "approved"}}
    gzip = {"name": "everything__gzip-file-as-resource", "arguments": {"data": "data:,a"}}
    read = {"name": "filesystem__read_text_file", "arguments": {"path": path}}
    async with Client(server, elicitation_callback=no_then_yes, read_timeout_seconds=60) as client:
        assert client.protocol_version == "2026-07-28"
        assert "did not approve" in text(await client.call_tool("call_tool", write))
        assert "ENOENT" in text(await client.call_tool("call_readonly_tool", read))
        assert not (await client.call_tool("call_tool", write)).is_error
        for request in [{"name": "everything__get-env", "arguments": {}}, gzip, write]:
            refusal = text(await client.call_tool("call_readonly_tool", request))
            assert "not known to be read-only" in refusal
        assert text(await client.call_tool("call_readonly_tool", read)) == "approved"
    assert len(questions) == 2
    assert all("filesystem__write_file" in question and path in question for question in questions)
