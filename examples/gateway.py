"""A gateway on loopback that masks each request to an LLM API, and restores its reply as it streams.

    pip install aiohttp
    python examples/gateway.py https://api.openai.com --port 8080

Then give your client the base URL http://127.0.0.1:8080/v1. docs/chat.md says more.
"""

import argparse
import asyncio
import secrets

from aiohttp import ClientError, ClientSession, ClientTimeout, web

from pii_worker import AsyncClient, PiiError, Text

# These describe one connection or one encoding of the body, so they are not passed on.
HOP = {"host", "connection", "content-length", "transfer-encoding", "content-encoding", "accept-encoding"}
# The provider wrote these parts, from text that was already masked. Any other unread part is refused.
PROVIDERS_OWN = ("signed reasoning", "encrypted content")


def passed_on(headers):
    return [(name, value) for name, value in headers.items() if name.lower() not in HOP]


def refusal(status, message):
    return web.json_response({"error": {"type": "pii_gateway", "message": message}}, status=status)


async def serve(upstream, port, manifest, policy):
    # With a hash, a value has one placeholder in every turn, so no vault has to outlive its request.
    key = secrets.token_hex()

    async def forward(request):
        try:
            masked = await worker.redact(Text(await request.text(), format="chat"), style="hash", key=key)
        except (PiiError, UnicodeError) as error:
            return refusal(400, f"not sent: {error}")
        if unread := [part for part in masked.unread if not part.endswith(PROVIDERS_OWN)]:
            return refusal(400, f"not sent, since these parts cannot be checked: {', '.join(unread)}")
        url, headers = upstream.rstrip("/") + request.path_qs, passed_on(request.headers)
        try:
            reply = await http.post(url, data=masked.text.encode(), headers=headers, allow_redirects=False)
        except ClientError:
            return refusal(502, "the provider cannot be reached")
        async with reply:
            response = web.StreamResponse(status=reply.status, headers=passed_on(reply.headers))
            await response.prepare(request)
            is_api = reply.content_type in ("application/json", "text/event-stream")
            restorer = masked.vault.restorer("chat" if is_api else None)
            async for chunk in reply.content.iter_any():
                await response.write(restorer.feed(chunk).encode())
            await response.write_eof(restorer.flush().encode())
            return response

    app = web.Application(client_max_size=8 << 20)
    app.router.add_post("/{path:.*}", forward)
    runner = web.AppRunner(app, handler_cancellation=True)
    async with AsyncClient(manifest, policy=policy) as worker, ClientSession(timeout=ClientTimeout()) as http:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        print(f"listening on http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Mask requests to an LLM API, and restore its replies.")
    parser.add_argument("upstream", help="the provider's address, such as https://api.anthropic.com")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--manifest", help="a runtime manifest, in place of the built-in model")
    parser.add_argument("--policy", help="a policy file")
    asyncio.run(serve(**vars(parser.parse_args())))
