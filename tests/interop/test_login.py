"""Signing in to protected.py. Start it with ./run."""

import json
import shutil
import subprocess
import time
from contextlib import AsyncExitStack
from urllib.request import urlopen

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters

from conftest import Home, eventually


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def origin(home: Home) -> str:
    origin = f"http://127.0.0.1:{home.protected()}"
    home.configure(f"{origin}/mcp")
    return origin


def control(origin: str, query: str = "") -> dict[str, int]:
    with urlopen(f"{origin}/control?{query}") as reply:
        counts: dict[str, int] = json.load(reply)
    return counts


def stored(home: Home) -> str:
    return "".join(file.read_text() for file in home.folder.glob("state/logins/*.json"))


def test_only_login_opens_a_browser(home: Home, origin: str) -> None:
    history = home.give_browser()
    for command in [["search", "note"], ["call", "s__add_note"], ["status"], ["doctor"]]:
        assert "Run `toolsift login s`" in home.run(*command)[1]
    assert not history.exists()

    said = home.ok("login", "s", "-vv")
    assert "s has 1 tool" in said
    assert "canary" not in said
    assert "added" in home.ok("call", "s__add_note")
    assert control(origin) == {"registrations": 1, "notes": 1}

    control(origin, "access&refresh")
    assert "its login has expired. Run `toolsift login s`" in home.fails("call", "s__add_note")
    assert len(history.read_text().splitlines()) == 1


def test_a_preregistered_client_signs_in_by_pasting(home: Home, origin: str) -> None:
    history = home.give_browser()
    client = 'client_id = "preregistered", client_secret = "canary-client-secret"'
    home.configure(f"{origin}/mcp", f"oauth = {{ {client}, callback_port = 3999 }}")
    login = home.start("sh", "-c", 'exec "$TOOLSIFT_BIN" login s --no-browser 2>&1')
    assert login.stdout
    page = next(line for line in login.stdout if line.startswith("http"))
    said, _ = login.communicate(httpx2.get(page.strip()).headers["location"], timeout=60)
    assert login.returncode == 0, said
    control(origin, "access")
    home.ok("call", "s__add_note")
    assert control(origin) == {"refreshes": 1, "notes": 1}
    assert "canary-client-secret" not in stored(home)
    assert not history.exists()


@pytest.mark.anyio
async def test_three_gateways_share_a_rotating_refresh_token(home: Home, origin: str) -> None:
    async def add_note(gateway: Client) -> None:
        result = await gateway.call_tool("call_tool", {"name": "s__add_note", "arguments": {}})
        assert not result.is_error, result

    serve = StdioServerParameters(command=home.env["TOOLSIFT_BIN"], args=["serve"], env=home.env)
    async with AsyncExitStack() as stack:
        gateways = [await stack.enter_async_context(Client(serve)) for _ in range(3)]
        home.give_browser()
        home.ok("login", "s")
        for done in range(1, 6):
            control(origin, "access")
            async with anyio.create_task_group() as calls:
                for gateway in gateways * 2:
                    calls.start_soon(add_note, gateway)
            assert control(origin) == {"registrations": 1, "refreshes": done, "notes": 6 * done}


def test_a_token_is_renewed_before_it_expires(home: Home, origin: str) -> None:
    home.give_browser()
    control(origin, "lifetime=8")
    home.ok("login", "s")
    before = control(origin, "lifetime=3600").get("refreshes", 0)
    eventually(lambda: time.time() >= json.loads(stored(home))["login"]["renew_at"])
    home.ok("call", "s__add_note")
    assert control(origin)["refreshes"] == before + 1


def test_a_gateway_that_is_stopped_mid_refresh_keeps_the_new_token(home: Home, origin: str) -> None:
    home.give_browser()
    home.ok("login", "s")
    control(origin, "access")
    call = home.start(home.env["TOOLSIFT_BIN"], "call", "s__add_note")
    eventually(lambda: "refreshes" in control(origin))
    call.terminate()
    call.wait()
    home.ok("call", "s__add_note")
    assert "reuses" not in control(origin)


@pytest.mark.skipif(not shutil.which("gnome-keyring-daemon"), reason="needs gnome-keyring")
def test_a_keychain_seals_the_login_and_a_locked_one_never_prompts(home: Home, origin: str) -> None:
    bus = f"unix:path={home.folder}/bus"
    folder = str(home.folder)
    home.env |= {"DBUS_SESSION_BUS_ADDRESS": bus, "HOME": folder, "XDG_RUNTIME_DIR": folder}
    home.start("dbus-daemon", "--session", f"--address={bus}")
    eventually((home.folder / "bus").exists)
    keyring = home.start("gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets")
    assert keyring.stdin
    keyring.stdin.write("password")
    keyring.stdin.close()

    def ask(*words: str) -> str:
        command = ["dbus-send", "--session", "--print-reply", *words]
        return subprocess.check_output(command, env=home.env, text=True)

    names = ["--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"]
    eventually(lambda: "org.freedesktop.secrets" in ask(*names))
    home.give_browser()
    assert "a key in the keychain" in home.ok("login", "s")
    control(origin, "access")
    home.ok("call", "s__add_note")
    assert set(json.loads(stored(home))) == {"version", "signed_in_at", "sealed"}
    assert "its key stays" not in home.ok("logout", "s")

    home.ok("login", "s")
    service = ["--dest=org.freedesktop.secrets", "/org/freedesktop/secrets"]
    collection = "array:objpath:/org/freedesktop/secrets/collection/login"
    ask(*service, "org.freedesktop.Secret.Service.Lock", collection)
    assert "it is locked. Unlock it, or run" in home.fails("call", "s__add_note")
    home.ok("login", "s", "--store", "file")
    home.ok("call", "s__add_note")
