"""HTTP+SSE, private authorities and proxies, all on loopback. Start it with ./run."""

import json
import os
import select
import socket
import ssl
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest

from conftest import Home

# Only the proxy knows where this is.
HOST = "mcp.example.test"


@contextmanager
def serving(
    handler: type[BaseHTTPRequestHandler], tls: ssl.SSLContext | None = None
) -> Iterator[int]:
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


class Teapot(BaseHTTPRequestHandler):
    """Its status shows that a request got through."""

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.send_error(418)

    do_POST = do_GET


@pytest.fixture(scope="module")
def pki(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with trusted/ca.pem, a server.pem that it signed, and an unrelated other.pem."""
    folder = tmp_path_factory.mktemp("pki")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    script = f"""
        mkdir trusted
        {new} -subj /CN=other -keyout other.key -out other.pem
        {new} -subj /CN=company -keyout ca.key -out trusted/ca.pem
        {new} -subj /CN=server -keyout key -out cert -CA trusted/ca.pem -CAkey ca.key \\
            -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:{HOST}
        cat key cert > server.pem
    """
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


@pytest.fixture
def teapot(pki: Path) -> Iterator[int]:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pki / "server.pem")
    with serving(Teapot, tls) as port:
        yield port


def reaches(home: Home, origin: str, under: tuple[str, ...] = ()) -> bool:
    """Whether a server and the model's mirror at `origin` are reached. They must agree."""
    home.configure(f"{origin}/mcp")
    home.env |= {"HF_ENDPOINT": origin, "HF_HUB_OFFLINE": "0"}
    _, output = home.run("index", under=under)
    assert output.count("HTTP 418") in (0, 2), output
    return "HTTP 418" in output


@pytest.mark.parametrize("transport", ["auto", "sse"])
def test_http_sse_answers_as_streamable_http_does(home: Home, transport: str) -> None:
    calls = [
        ("s__echo", {"message": "é\n2"}),
        ("s__get-tiny-image", {}),
        ("s__get-structured-content", {"location": "Chicago"}),
        ("s__trigger-long-running-operation", {"duration": 0.2, "steps": 2}),
    ]

    def answers() -> list[str]:
        return [home.ok("call", "--json", name, json.dumps(given)) for name, given in calls]

    home.configure(f"http://127.0.0.1:{os.environ['PORT']}/mcp")
    expected = answers()
    home.configure(f"http://127.0.0.1:{os.environ['SSE_PORT']}/sse", f'transport = "{transport}"')
    assert answers() == expected


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_bundle_adds_an_authority(home: Home, pki: Path, teapot: int, variable: str) -> None:
    origin = f"https://127.0.0.1:{teapot}"
    assert not reaches(home, origin)
    assert "its certificate is not trusted" in home.fails("doctor")
    home.env[variable] = "missing.pem"
    assert f"{variable} is ignored" in home.fails("doctor")
    home.env[variable] = str(pki / "trusted/ca.pem")
    assert reaches(home, origin)


@pytest.mark.parametrize("variable", ["UNRELATED", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_the_system_is_trusted_too(home: Home, pki: Path, teapot: int, variable: str) -> None:
    home.env[variable] = str(pki / "other.pem")
    # The mount is private to this one command.
    mount = f'mount --bind {pki}/trusted /etc/ssl/certs && exec "$@"'
    under = ("unshare", "--mount", "sh", "-c", mount, "sh")
    assert reaches(home, f"https://127.0.0.1:{teapot}", under)


def test_a_sign_in_has_the_same_trust(home: Home, pki: Path) -> None:
    home.configure(f"https://127.0.0.1:{home.protected(str(pki / 'server.pem'))}/mcp")
    home.give_browser()
    assert "invalid peer certificate" in home.fails("login", "s")
    # The browser reads this variable too.
    home.env["SSL_CERT_FILE"] = str(pki / "trusted/ca.pem")
    assert "s has 1 tool" in home.ok("login", "s")


@pytest.mark.parametrize(
    ("scheme", "variable"),
    [
        ("https", "HTTPS_PROXY"),
        ("https", "https_proxy"),
        ("https", "ALL_PROXY"),
        ("http", "HTTP_PROXY"),
    ],
)
def test_a_proxy_is_used(home: Home, pki: Path, teapot: int, scheme: str, variable: str) -> None:
    class Proxy(Teapot):
        def do_CONNECT(self) -> None:
            self.send_response(200)
            self.end_headers()
            with socket.create_connection(("127.0.0.1", teapot)) as far, suppress(OSError):
                other = {far: self.connection, self.connection: far}
                while data := (near := select.select(list(other), [], [])[0][0]).recv(4096):
                    other[near].sendall(data)

    with serving(Proxy) as port:
        home.env[variable] = f"http://127.0.0.1:{port}"
        home.env["SSL_CERT_FILE"] = str(pki / "trusted/ca.pem")
        assert reaches(home, f"{scheme}://{HOST}")
        home.env["NO_PROXY"] = "example.test"
        assert not reaches(home, f"{scheme}://{HOST}")
