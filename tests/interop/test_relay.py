"""What servers and clients say to each other, besides calls and results. Start it with ./run."""

import json
import os
import subprocess
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.streamable_http import streamable_http_client

from conftest import Home

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")]

NOTE = "demo://resource/dynamic/text/1"
TOKEN = "a-token-for-tests-only"


def reference(name: str) -> dict[str, Any]:
    return {"command": "node", "args": [f"{os.environ['PACKAGES']}/server-{name}/dist/index.js"]}


class User:
    """Answers every question, and keeps what it is asked and told."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.heard: list[object] = []
        self.logged, self.updated = anyio.Event(), anyio.Event()

    def client(self, server: Any, mode: str) -> Client:
        return Client(
            server,
            mode=mode,
            read_timeout_seconds=60,
            elicitation_callback=self.elicit,
            sampling_callback=self.sample,
            list_roots_callback=self.roots,
            message_handler=self.notice,
        )

    async def elicit(self, context: object, params: Any) -> types.ElicitResult:
        self.heard.append(params.model_dump(exclude={"meta"}))
        return types.ElicitResult(action="accept", content={"name": "Ada"})

    async def sample(self, context: object, params: Any) -> types.CreateMessageResult:
        self.heard.append(params.model_dump(exclude={"meta"}))
        answer = types.TextContent(text="Hello")
        return types.CreateMessageResult(role="assistant", content=answer, model="none")

    async def roots(self, context: object) -> types.ListRootsResult:
        return types.ListRootsResult.model_validate({"roots": [{"uri": self.root.as_uri()}]})

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.heard.append((progress, total))

    async def notice(self, message: object) -> None:
        if isinstance(message, types.LoggingMessageNotification):
            self.logged.set()
        if isinstance(message, types.ResourceUpdatedNotification) and message.params.uri == NOTE:
            self.updated.set()


async def tour(client: Client, user: User) -> list[object]:
    """Everything of server-everything's that comes out the same each time."""
    prompt = types.PromptReference(name="completable-prompt")
    results: list[types.Result] = [
        await client.call_tool("trigger-elicitation-request"),
        await client.call_tool("trigger-sampling-request", {"prompt": "Greet"}),
        await client.call_tool("get-roots-list"),
        await client.call_tool("get-resource-links"),
        await client.call_tool(
            "trigger-long-running-operation",
            {"duration": 0.2, "steps": 2},
            progress_callback=user.progress,
        ),
        await client.list_prompts(),
        await client.list_resources(),
        await client.list_resource_templates(),
        await client.get_prompt("args-prompt", {"city": "Turin"}),
        await client.complete(prompt, {"name": "department", "value": "E"}),
        await client.read_resource("demo://resource/static/document/features.md"),
    ]
    assert (await client.read_resource(NOTE)).contents[0].uri == NOTE
    # Not the annotations: the gateway does not take get-env for read-only.
    tools = [tool.model_dump(exclude={"annotations"}) for tool in (await client.list_tools()).tools]
    of_the_era = {"meta", "result_type", "ttl_ms", "cache_scope"}
    return [*(result.model_dump(exclude=of_the_era) for result in results), *tools, *user.heard]


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


def serving(home: Home, name: str) -> StdioServerParameters:
    config = home.folder / "servers.json"
    config.write_text(json.dumps({"mcpServers": {name: reference(name)}}))
    args = ["serve", "--passthrough", "--config", str(config)]
    return StdioServerParameters(command=home.env["TOOLSIFT_BIN"], args=args, env=home.env)


def listening(home: Home, gateway: StdioServerParameters) -> str:
    command = [gateway.command, *gateway.args, "--http", "0"]
    env = home.env | {"TOOLSIFT_HTTP_TOKEN": TOKEN}
    process = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
    home.processes.enter_context(process)
    home.processes.callback(process.terminate)
    return next(line for line in process.stderr or [] if "Listening on" in line).split()[-1]


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_relays_all_that_a_direct_connection_carries(
    home: Home, mode: str, transport: str
) -> None:
    user = User(home.folder)
    async with user.client(StdioServerParameters(**reference("everything")), "legacy") as direct:
        expected = await tour(direct, user)

    user, gateway = User(home.folder), serving(home, "everything")
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http:
        server: object = gateway
        if transport == "http":
            server = streamable_http_client(listening(home, gateway), http_client=http)
        async with user.client(server, mode) as client, AsyncExitStack() as subscriptions:
            assert (client.protocol_version == "2026-07-28") == (mode == "auto")
            assert await tour(client, user) == expected

            if mode == "legacy":
                await client.subscribe_resource(NOTE)
            else:
                await subscriptions.enter_async_context(
                    client.listen(resource_subscriptions=[NOTE])
                )
            await client.call_tool("toggle-subscriber-updates")
            logs: Any = {"io.modelcontextprotocol/logLevel": "debug"} if mode == "auto" else None
            await client.call_tool("toggle-simulated-logging", meta=logs)
            with anyio.fail_after(60):
                await user.updated.wait()
                await user.logged.wait()


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_server_without_folders_gets_the_clients_roots(home: Home, mode: str) -> None:
    async with User(home.folder).client(serving(home, "filesystem"), mode) as client:
        result = await client.call_tool("list_allowed_directories")
    assert str(home.folder) in result.model_dump_json()
