"""The Python SDK as a client of `serve --http`, in each era. Start it with ./run."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult

TOKEN = secrets.token_urlsafe()

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def url(tmp_path: Path) -> Iterator[str]:
    binary = Path(os.environ["TOOLSIFT_BIN"])
    server = f"[servers.s]\ncommand = '{binary.with_name('toolsift-fixture')}'\n"
    (tmp_path / "config.toml").write_text(server + "[policy]\nask = ['s__echo']\n")
    env = {**os.environ, "TOOLSIFT_HOME": str(tmp_path), "TOOLSIFT_HTTP_TOKEN": TOKEN}
    command = [str(binary), "serve", "--http", "0"]
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as gateway:
        assert gateway.stderr
        yield next(line for line in gateway.stderr if "Listening on" in line).split()[-1]
        gateway.terminate()


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
async def test_searches_hears_progress_and_is_asked(url: str, mode: str, version: str) -> None:
    steps: list[float] = []
    questions: list[str] = []

    async def note(progress: float, total: float | None, message: str | None) -> None:
        steps.append(progress)

    async def accept(context: object, params: ElicitRequestParams) -> ElicitResult:
        questions.append(params.message)
        return ElicitResult(action="accept")

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http,
        Client(
            streamable_http_client(url, http_client=http), mode=mode, elicitation_callback=accept
        ) as client,
    ):
        assert client.protocol_version == version
        found = await client.call_tool("search_tools", {"query": "report progress"})
        assert "s__progress" in found.model_dump_json()
        slow = {"name": "s__progress", "arguments": {"steps": 3, "pause": 100}}
        assert not (await client.call_tool("call_tool", slow, progress_callback=note)).is_error
        assert not (await client.call_tool("call_tool", {"name": "s__echo"})).is_error
    assert steps == [1, 2, 3]
    assert ["s__echo" in question for question in questions] == [True]
