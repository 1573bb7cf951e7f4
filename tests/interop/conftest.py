"""What the tests of remote servers share."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Home:
    """A scratch TOOLSIFT_HOME, and the variables that its commands get."""

    folder: Path
    env: dict[str, str]
    processes: ExitStack

    def configure(self, url: str, more: str = "") -> None:
        (self.folder / "config.toml").write_text(f'[servers.s]\nurl = "{url}"\n{more}')

    def run(self, *arguments: str, under: tuple[str, ...] = ()) -> tuple[int, str]:
        command = [*under, self.env["TOOLSIFT_BIN"], *arguments]
        done = subprocess.run(
            command, check=False, env=self.env, input="", capture_output=True, text=True, timeout=60
        )
        return done.returncode, done.stdout + done.stderr

    def ok(self, *arguments: str) -> str:
        status, output = self.run(*arguments)
        assert status == 0, output
        return output

    def fails(self, *arguments: str) -> str:
        status, output = self.run(*arguments)
        assert status == 1, output
        return output

    def start(self, *command: str) -> subprocess.Popen[str]:
        """Runs until the test ends."""
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, env=self.env, stdin=pipe, stdout=pipe, text=True)
        self.processes.enter_context(process)
        self.processes.callback(process.kill)
        return process

    def protected(self, *arguments: str) -> int:
        """Starts protected.py, and returns its port."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port: int = free.getsockname()[1]
        script = str(Path(__file__).with_name("protected.py"))
        server = self.start("python", script, str(port), *arguments)

        def listens() -> bool:
            assert server.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listens)
        return port

    def give_browser(self) -> Path:
        """Puts a browser on PATH that follows redirects. Returns its history."""
        browser, history = self.folder / "xdg-open", self.folder / "history"
        browser.write_text(
            "#!/usr/bin/env python\nimport sys, urllib.request\n"
            f"print(sys.argv[1], file=open({str(history)!r}, 'a'), flush=True)\n"
            "urllib.request.urlopen(sys.argv[1])\n"
        )
        browser.chmod(0o755)
        self.env["PATH"] = f"{self.folder}:{self.env['PATH']}"
        return history


def eventually(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def home(tmp_path: Path) -> Iterator[Home]:
    assert os.environ["DBUS_SESSION_BUS_ADDRESS"].endswith("/no-bus"), "start with ./run"
    with ExitStack() as processes:
        env = {**os.environ, "TOOLSIFT_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
        yield Home(tmp_path, env, processes)
