"""The gateway's own errors, in the shape that each API's clients read."""

import json
import re
from typing import Literal

from aiohttp import web

Framing = Literal["server-sent", "lines", "array"]

_NAMES = {
    403: ("permission_error", "PERMISSION_DENIED"),
    413: ("request_too_large", "INVALID_ARGUMENT"),
    500: ("api_error", "INTERNAL"),
    502: ("api_error", "UNAVAILABLE"),
    504: ("timeout_error", "DEADLINE_EXCEEDED"),
}
_BAD_REQUEST = ("invalid_request_error", "INVALID_ARGUMENT")
_PATHS = {
    "ollama": re.compile(r"^/api/(?!v\d)"),
    "interactions": re.compile(r"/interactions\b"),
    "gemini": re.compile(r"^/v\d(?:alpha|beta)\d?/(?!openai/)|/models/[^/]+:[a-z]+[A-Z]\w+$"),
    "anthropic": re.compile(r"/messages(?:/count_tokens|/batches)?$"),
    "responses": re.compile(r"/responses\b"),
}


class Failure(Exception):
    """A request ends with this HTTP `status`. The `message` is logged too, so it quotes no text."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status, self.message = status, message

    def response(self, request: web.BaseRequest) -> web.Response:
        """The whole answer to `request`."""
        return web.json_response(self._body(_api(request)), status=self.status)

    def last_event(self, request: web.BaseRequest, framing: Framing) -> str:
        """What ends a stream that has begun."""
        api = _api(request)
        body = self._body(api)
        if framing != "server-sent":
            return json.dumps(body) + ("]" if framing == "array" else "\n")
        if api == "responses":
            body |= {"type": "error", "code": "server_error", "message": self._text, "param": None}
        elif api == "interactions":
            body |= {"event_type": "error"}
        name = "event: error\n" if api in ("anthropic", "responses", "interactions") else ""
        return f"{name}data: {json.dumps(body)}\n\n"

    @property
    def _text(self) -> str:
        return f"pii-gateway: {self.message}"

    def _body(self, api: str) -> dict[str, object]:
        kind, status = _NAMES.get(self.status, _BAD_REQUEST)
        match api:
            case "anthropic":
                return {"type": "error", "error": {"type": kind, "message": self._text}}
            case "gemini":
                return {"error": {"code": self.status, "message": self._text, "status": status}}
            case "interactions":
                return {"error": {"code": status.lower(), "message": self._text}}
            case "ollama":
                return {"error": self._text}
        kind = "server_error" if self.status >= 500 else kind
        return {"error": {"message": self._text, "type": kind, "param": None, "code": None}}


def _api(request: web.BaseRequest) -> str:
    if "anthropic-version" in request.headers:
        return "anthropic"
    return next((api for api, path in _PATHS.items() if path.search(request.path)), "openai")
