"""Passing a provider's reply to the client, restored."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

from aiohttp import ClientConnectorError, ClientError, ClientResponse, ClientSSLError, web
from multidict import CIMultiDict, CIMultiDictProxy

from pii_manifests import PiiError
from pii_worker.gateway.failures import Failure, Framing
from pii_worker.limits import MAX_FRAME_BYTES, MIB
from pii_worker.masking import Restorer

# These describe one connection, or one encoding of the body.
_NOT_PASSED_ON = """
    accept-encoding connection content-encoding content-length expect host http2-settings keep-alive
    proxy-authorization proxy-connection te trailer transfer-encoding upgrade alt-svc
"""
_FRAMINGS: dict[str, Framing] = {
    "text/event-stream": "server-sent",
    "application/x-ndjson": "lines",
    "application/x-jsonl": "lines",
}
# Other streams get a turn after this much.
_CHUNK_BYTES = 8192


def passed_on(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    """The `headers` that are meant for the far end."""
    ours = f"{_NOT_PASSED_ON} {headers.get('Connection', '')}".lower().replace(",", " ").split()
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in ours)


@contextmanager
def upstream_failures() -> Iterator[None]:
    """Turns what can go wrong with the provider into a `Failure`. aiohttp's messages quote the URL."""
    try:
        yield
    except TimeoutError:
        raise Failure(504, "the provider did not answer in time; try again, or raise --timeout") from None
    except ClientSSLError:
        raise Failure(502, "the provider's TLS certificate is not trusted, or it speaks no TLS") from None
    except ClientConnectorError:
        raise Failure(502, "the provider cannot be reached; check its address and the network") from None
    except ClientError:
        raise Failure(502, "the provider broke off its reply; try again") from None
    except PiiError:
        raise Failure(502, "the provider's reply is neither whole JSON nor events; try again") from None


class Relay:
    """Answers `request` with the provider's `reply`.

    Attributes:
        response: Once it is prepared, a failure can no longer change the status.
    """

    def __init__(self, request: web.BaseRequest, reply: ClientResponse, restorer: Restorer) -> None:
        self._request, self._reply, self._restorer = request, reply, restorer
        self.response = web.StreamResponse(status=reply.status, headers=passed_on(reply.headers))

    async def run(self) -> None:
        """Raises `Failure` if the provider fails. A stream that has begun has then been told so."""
        reply = self._reply
        if 300 <= reply.status < 400 and reply.status != 304:
            # The client would follow it, with the body that is not masked.
            raise Failure(502, "the provider answered with a redirect; give the gateway its final address")
        framing = _FRAMINGS.get(reply.content_type)
        is_json = reply.content_type == "application/json" or "Content-Type" not in reply.headers
        if not reply.ok or not (framing or is_json):
            await self._send(self._chunks(), None)
        elif framing:
            await self._send(self._restored(b""), framing)
        else:
            first = await anext(self._chunks(), b"")
            if first.lstrip().startswith(b"{"):
                await self._send_whole(first)
            else:  # Gemini's array, or events that came without their type.
                is_array = first.lstrip().startswith(b"[")
                await self._send(self._restored(first), "array" if is_array else "server-sent")

    async def _chunks(self) -> AsyncIterator[bytes]:
        while True:
            with upstream_failures():
                chunk = await self._reply.content.read(_CHUNK_BYTES)
            if not chunk:
                return
            yield chunk
            await asyncio.sleep(0)

    async def _restored(self, first: bytes) -> AsyncIterator[bytes]:
        with upstream_failures():
            yield self._restorer.feed(first).encode()
            async for chunk in self._chunks():
                yield self._restorer.feed(chunk).encode()
            yield self._restorer.flush().encode()

    async def _send_whole(self, first: bytes) -> None:
        body = bytearray(first)
        async for chunk in self._chunks():
            body += chunk
            if len(body) > MAX_FRAME_BYTES:
                raise Failure(502, f"the provider's reply is over {MAX_FRAME_BYTES // MIB} MiB; stream it")
        with upstream_failures():
            text = await asyncio.to_thread(lambda: self._restorer.feed(bytes(body)) + self._restorer.flush())
        restored = text.encode()
        self.response.content_length = len(restored)
        await self.response.prepare(self._request)
        await self.response.write(restored)

    async def _send(self, chunks: AsyncIterator[bytes], framing: Framing | None) -> None:
        await self.response.prepare(self._request)
        last = b""
        try:
            async for chunk in chunks:
                await self.response.write(chunk)
                last = chunk.rstrip()[-1:] or last
        except Failure as failure:
            if framing:
                comma = "," if framing == "array" and last == b"}" else ""
                await self.response.write((comma + failure.last_event(self._request, framing)).encode())
            elif self._request.transport:
                # Anything else would pass for a whole body.
                self._request.transport.close()
            raise
