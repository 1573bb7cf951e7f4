"""An MCP server of the Python SDK behind the SDK's own OAuth. Usage: protected.py PORT [CERT]

Refresh tokens rotate, and using one twice revokes everything, as strict services do.
"""

import secrets
import sys
import time
from collections import Counter

import anyio
import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import JSONResponse

PORT = int(sys.argv[1])
CERTIFICATE = sys.argv[2] if len(sys.argv) > 2 else None
ISSUER = f"{'https' if CERTIFICATE else 'http'}://127.0.0.1:{PORT}"
PREREGISTERED = {
    "client_id": "preregistered",
    "client_secret": "canary-client-secret",
    "token_endpoint_auth_method": "client_secret_basic",
    "redirect_uris": ["http://localhost:3999/callback"],
    "scope": "notes",
}


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self) -> None:
        self.clients = {"preregistered": OAuthClientInformationFull.model_validate(PREREGISTERED)}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access: dict[str, AccessToken] = {}
        self.refresh: dict[str, RefreshToken] = {}
        self.counts: Counter[str] = Counter()
        self.lifetime = 3600

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        self.counts["registrations"] += 1
        self.clients[client_info.client_id] = client_info

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        code = secrets.token_hex()
        grant = {"code": code, "client_id": client.client_id, "expires_at": time.time() + 300}
        self.codes[code] = AuthorizationCode.model_validate(params.model_dump() | grant)
        back = str(params.redirect_uri)
        return construct_redirect_uri(back, code=code, state=params.state, iss=ISSUER)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return self.issue(authorization_code)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> RefreshToken | None:
        if refresh_token not in self.refresh:
            self.counts["reuses"] += 1
            self.access.clear()
            self.refresh.clear()
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        self.counts["refreshes"] += 1
        # Long enough for every gateway to want a refresh of its own.
        await anyio.sleep(0.5)
        return self.issue(refresh_token)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        raise NotImplementedError

    def issue(self, grant: AuthorizationCode | RefreshToken) -> OAuthToken:
        access, refresh = (f"canary-{secrets.token_hex()}" for _ in range(2))
        claims = grant.model_dump(include={"client_id", "scopes", "resource"})
        self.access[access] = AccessToken(token=access, **claims)
        self.refresh[refresh] = RefreshToken(token=refresh, **claims)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=self.lifetime)


provider = Provider()
settings = {
    "issuer_url": ISSUER,
    "resource_server_url": f"{ISSUER}/mcp",
    "validate_token_resource": True,
    "required_scopes": ["notes"],
    "client_registration_options": ClientRegistrationOptions(enabled=True),
}
server = MCPServer(auth_server_provider=provider, auth=AuthSettings.model_validate(settings))


@server.tool()
def add_note() -> str:
    """Adds a note."""
    provider.counts["notes"] += 1
    return "added"


async def control(request: Request) -> JSONResponse:
    """Forgets the kinds of token that the query names, and returns the counts."""
    if "access" in request.query_params:
        provider.access.clear()
    if "refresh" in request.query_params:
        provider.refresh.clear()
    provider.lifetime = int(request.query_params.get("lifetime", provider.lifetime))
    return JSONResponse(provider.counts)


app = server.streamable_http_app()
app.add_route("/control", control)
uvicorn.run(app, port=PORT, ssl_certfile=CERTIFICATE, log_level="warning")
