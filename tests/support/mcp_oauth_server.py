"""An MCP server on the Python SDK with the SDK's own OAuth endpoints. Its user agrees to everything at once."""

import secrets
import sys
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.responses import Response


class Provider:
    """A refresh token works once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code, asked = secrets.token_hex(), params.model_dump(exclude={"state"}) | {"scopes": params.scopes or []}
        self.codes[code] = AuthorizationCode(
            code=code, expires_at=time.time() + 60, client_id=client.client_id, **asked
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client, authorization_code.scopes)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        return self._issue(client, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, scopes):
        access, refresh = f"access-{secrets.token_hex(4)}", f"refresh-{secrets.token_hex(4)}"
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=scopes)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(scopes))


def main(port, callback_port=None):
    """With a callback port it registers nobody, and knows only the client `known`."""
    provider, url = Provider(), f"http://127.0.0.1:{port}"
    provider.clients["known"] = OAuthClientInformationFull(
        client_id="known",
        client_secret="known-secret",
        token_endpoint_auth_method="client_secret_post",
        redirect_uris=[f"http://localhost:{callback_port or 1}/callback"],
        scope="read",
    )
    auth = AuthSettings(
        issuer_url=url,
        resource_server_url=f"{url}/mcp",
        required_scopes=["read"],
        validate_token_resource=False,
        client_registration_options=ClientRegistrationOptions(enabled=not callback_port),
        revocation_options=RevocationOptions(enabled=True),
    )
    server = MCPServer("vault", auth_server_provider=provider, auth=auth)

    @server.tool()
    def peek() -> str:
        return f"Inside, with {' '.join(provider.access)}"

    @server.tool()
    def expire(for_good: bool = False) -> str:
        provider.access.clear()
        if for_good:
            provider.refresh.clear()
        return "Expired."

    @server.tool()
    def store() -> str:
        return "Stored."

    inner = server.streamable_http_app()

    async def app(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        token = provider.access.get(headers.get(b"authorization", b"").decode().removeprefix("Bearer "))
        lacks_scope = headers.get(b"mcp-name") == b"store" and token and "write" not in token.scopes
        challenge = {"www-authenticate": 'Bearer error="insufficient_scope", scope="write"'}
        await (Response(status_code=403, headers=challenge) if lacks_scope else inner)(scope, receive, send)

    uvicorn.run(app, host="127.0.0.1", port=int(port), timeout_graceful_shutdown=0)


if __name__ == "__main__":
    main(*sys.argv[1:])
