"""The routes, put together behind the guard."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from .failures import described, response_to
from .guard import HEALTH, MAX_BODY_BYTES, Guard
from .routes import approvals, chat, goals, sessions
from .schemas import Health
from .services import Served, Services

_ABOUT = (
    "One project of one user. One token is one user: whoever has it acts as them, and sees all that the others who "
    f"have it do. Mail and global memory are out of reach unless switched on. A body may have {MAX_BODY_BYTES:,} bytes."
)


class _Site(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The guard asks for the token, so no route declares it."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"], document["paths"][HEALTH]["get"]["security"] = [{"token": []}], []
        return document


def create_app(services: Services, token: str, url: str) -> FastAPI:
    """It blocks while it imports."""
    # The pages of documentation would load their scripts from a CDN.
    app = _Site(
        title="Aries",
        version=version("aries-agent"),
        description=_ABOUT,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _failed, RequestValidationError: _failed},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.services = services
    app.add_middleware(Guard, token=token, per_minute=services.config.settings.server.requests_per_minute)
    down: dict[int | str, dict[str, Any]] = {503: {"model": Health, "description": "The database is down."}}
    app.add_api_route(HEALTH, health, tags=["health"], responses=described(403, 429) | down)
    app.add_api_route(HEALTH, health, methods=["HEAD"], include_in_schema=False)
    for group in (chat, sessions, goals, approvals):
        app.include_router(group.router, responses=described(401, 403, 405, 408, 413, 422, 429, 500, 503))
    if services.federate:
        from .federation import federate

        federate(app, services, url)
    return app


async def health(services: Served, response: Response) -> Health:
    """It needs no token, and sends no prompt to a model."""
    found = await services.monitor.health()
    response.status_code = 503 if found.status == "down" else 200
    return found


async def _failed(_: Request, error: Exception) -> Response:
    return response_to(error)
