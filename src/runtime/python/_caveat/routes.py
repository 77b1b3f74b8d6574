"""Notes the status and the body of each request that runs a changed function.

They are taken where a framework hands its answer out, so that any test client will do, and what
a decorator, a response model or a middleware does is part of the result.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any

from . import values

MOST_OF_A_TEST = 50


class Request:
    def __init__(self, method: object, path: object) -> None:
        self.route = f"{method} {path}"
        # The first changed function that it ran.
        self.function: int | None = None

    def __enter__(self) -> Request:  # noqa: PYI034
        self.token = _request.set(self)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _request.reset(self.token)
        if isinstance(error, Exception):
            self.answer(values.raised(error))

    def answer(self, result: values.Node) -> None:
        rows = _rows[0]
        number = 1 + sum("route" in row for row in rows)
        if self.function is not None and number <= MOST_OF_A_TEST:
            row = {"function": self.function, "number": number, "arguments": [], "result": result}
            rows.append({**row, "route": self.route})


_request: ContextVar[Request | None] = ContextVar("request", default=None)
_rows: list[list[dict[str, Any]]] = []
_wrapped: set[str] = set()


def entered(function: int) -> None:
    request = _request.get()
    if request and request.function is None:
        request.function = function


def watch(rows: list[dict[str, Any]]) -> None:
    """Adds to `rows` from now on. A framework may have been imported since the last test."""
    _rows[:] = [rows]
    for module, owner, name, wrap in [
        ("django.core.handlers.base", "BaseHandler", "get_response", of_django),
        ("flask.app", "Flask", "full_dispatch_request", of_flask),
        ("starlette.applications", "Starlette", "__call__", of_starlette),
    ]:
        cls = getattr(sys.modules.get(module), owner, None)
        if module not in _wrapped and hasattr(cls, name) and cls:
            _wrapped.add(module)
            setattr(cls, name, wraps(getattr(cls, name))(wrap(getattr(cls, name))))


def of_django(original: Callable[..., Any]) -> Callable[..., Any]:
    def get_response(handler: object, request: Any) -> Any:
        with Request(request.method, request.get_full_path()) as noted:
            response = original(handler, request)
            noted.answer(values.describe(response))
        return response

    return get_response


def of_flask(original: Callable[..., Any]) -> Callable[..., Any]:
    def dispatch(*arguments: object) -> Any:
        request = sys.modules["flask"].request
        with Request(request.method, request.full_path.rstrip("?")) as noted:
            response = original(*arguments)
            noted.answer(values.describe(response))
        return response

    return dispatch


def of_starlette(original: Callable[..., Any]) -> Callable[..., Any]:
    async def call(app: object, scope: Any, receive: object, send: Any) -> None:
        if scope["type"] != "http" or _request.get():
            await original(app, scope, receive, send)
            return
        answer: dict[str, Any] = {"status": None, "body": []}

        async def note(message: dict[str, Any]) -> None:
            answer["status"] = message.get("status", answer["status"])
            answer["body"].append(bytes(message.get("body", b"")))
            await send(message)

        query = scope.get("query_string", b"").decode(errors="replace")
        with Request(scope["method"], f"{scope['path']}?{query}".rstrip("?")) as noted:
            await original(app, scope, receive, note)
            noted.answer(values.response(answer["status"], answer["body"]))

    return call
