"""Taking a client's request, and sending it to the provider once it is masked."""

import asyncio
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import ClientSession, ClientTimeout, DummyCookieJar, TCPConnector, web
from aiohttp.http import HttpProcessingError
from yarl import URL

from pii_manifests.command import describe
from pii_worker.errors import InputError, LimitError
from pii_worker.gateway.bodies import BodyMasker, Masked
from pii_worker.gateway.failures import Failure
from pii_worker.gateway.relay import Relay, passed_on, upstream_failures
from pii_worker.limits import MAX_FRAME_BYTES, MIB
from pii_worker.monitor import Monitor

_CONNECT_SECONDS = 30
_LOOPBACK = r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?"
_HOST, _ORIGIN = re.compile(_LOOPBACK, re.IGNORECASE), re.compile(f"https?://{_LOOPBACK}", re.IGNORECASE)
# A path may hold a name or an id, so only these words of it are logged.
_ROUTE_WORD = re.compile(
    r"v\d(?:alpha|beta)?|api|batches|chat|compact|completions|conversations|count_?[tT]okens|embed\w{0,7}|files"
    r"|(?:streamG|g)enerate(?:Content)?|input_tokens|interactions|memories|messages|models|responses|tags"
    r"|trace_summarize"
)


class Gateway:
    """Serves clients for one provider.

    Args:
        upstream: The provider's address. A request's path is added to it.
        masker: Masks the bodies.
        timeout: The seconds for which the provider may be silent.
        log: Takes one line for each request.
    """

    def __init__(self, upstream: str, masker: BodyMasker, timeout: float, log: Callable[[str], None]) -> None:
        self._upstream, self._masker, self._log = str(URL(upstream)).rstrip("/"), masker, log
        self._timeout = ClientTimeout(connect=min(timeout, _CONNECT_SECONDS), sock_read=timeout)

    @asynccontextmanager
    async def listening(self, port: int) -> AsyncIterator[int]:
        """Serve on loopback's `port`, or on any if it is 0. Gives the port."""
        async with ClientSession(
            connector=TCPConnector(limit=0),
            cookie_jar=DummyCookieJar(),
            timeout=self._timeout,
            skip_auto_headers=("Accept", "Content-Type", "User-Agent"),
        ) as self._http:
            server = web.Server(self._handle, handler_cancellation=True, access_log=None)
            runner = web.ServerRunner(server, shutdown_timeout=0.1)
            await runner.setup()
            try:
                await web.TCPSite(runner, "127.0.0.1", port).start()
                yield runner.addresses[0][1]
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        started, masked, relay, outcome = time.monotonic(), None, None, "cancelled"
        try:
            _admit(request)
            masked = await self._mask(await _body(request))
            with upstream_failures():
                reply = await self._http.request(
                    request.method,
                    self._url(request),
                    data=masked.body or None,
                    headers=passed_on(request.headers),
                    allow_redirects=False,
                )
            # Leaving before the reply's end closes its connection, which is what stops the provider.
            async with reply:
                relay = Relay(request, reply, masked.restorer)
                await relay.run()
            outcome = str(reply.status)
            return relay.response
        except Exception as error:
            if relay and isinstance(error, ConnectionError):
                return relay.response
            failure = error if isinstance(error, Failure) else Failure(500, describe(error))
            outcome = f"{failure.status} ({failure.message})"
            return relay.response if relay and relay.response.prepared else failure.response(request)
        finally:
            route = re.sub(
                r"[^/:]+", lambda word: word[0] if _ROUTE_WORD.fullmatch(word[0]) else "*", request.path
            )
            self._log(
                f"{request.method} {route} {outcome} {time.monotonic() - started:.2f}s{_counts(masked)}"
            )

    async def _mask(self, body: bytes) -> Masked:
        monitor = Monitor()
        try:
            return await asyncio.to_thread(self._masker.mask, body, monitor)
        except (InputError, LimitError) as error:
            raise Failure(413 if isinstance(error, LimitError) else 400, f"not sent: {error}") from None
        finally:
            monitor.cancel()

    def _url(self, request: web.BaseRequest) -> URL:
        path = request.rel_url.raw_path_qs
        # Providers give their address with `/v1`, and some clients add it themselves.
        base = self._upstream.removesuffix("/v1") if path.startswith("/v1/") else self._upstream
        return URL(base + path, encoded=True)


def _admit(request: web.BaseRequest) -> None:
    """Any web page can reach loopback, by its address or through a name of its own."""
    headers = request.headers
    origin = headers.get("Origin")
    is_foreign = (
        headers.get("Sec-Fetch-Site") == "cross-site" if origin is None else not _ORIGIN.fullmatch(origin)
    )
    if is_foreign or not _HOST.fullmatch(headers.get("Host", "")) or not request.raw_path.startswith("/"):
        raise Failure(403, "only programs on this machine are served; use http://127.0.0.1 as the base URL")
    if "websocket" in headers.get("Upgrade", "").lower():
        raise Failure(426, "a WebSocket cannot be masked; use HTTP")


async def _body(request: web.BaseRequest) -> bytes:
    """aiohttp undoes gzip, deflate, Brotli and zstd."""
    if request.content_type.startswith("multipart/"):
        raise Failure(
            415, "not sent: an upload cannot be checked; mask the file with pii-redact and send it directly"
        )
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body = bytearray()
    try:
        async for chunk in request.content.iter_any():
            body += chunk
            if len(body) > MAX_FRAME_BYTES:
                raise Failure(413, f"not sent: a body may have {MAX_FRAME_BYTES // MIB} MiB; send less")
    except (web.RequestPayloadError, HttpProcessingError):
        raise Failure(400, "not sent: the body is cut short, or not in its Content-Encoding") from None
    return bytes(body)


def _counts(masked: Masked | None) -> str:
    if masked is None:
        return ""
    counts = [f"{what}={count}" for what, count in sorted(masked.counts.items())]
    if left := masked.restorer.unknown:
        counts.append(f"not_restored={len(left)}")
    return "".join(f" {count}" for count in counts)
