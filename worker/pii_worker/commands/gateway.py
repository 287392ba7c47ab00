"""The `pii-gateway` command."""

import argparse
import asyncio
import contextlib
import importlib.util
import logging
import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from filelock import FileLock

from pii_manifests import PiiError, command
from pii_manifests.files import write_atomically
from pii_manifests.store import store_root
from pii_worker.engine import Engine
from pii_worker.files.key_file import read_key
from pii_worker.files.vault_file import VaultFile
from pii_worker.gateway.bodies import BodyMasker
from pii_worker.gateway.memory import Memory
from pii_worker.session import Session

if TYPE_CHECKING:
    from pii_worker.gateway.server import Gateway

_OWNER_ONLY = 0o600
# The gateway keeps what it has sent, so the engine's cache serves only a text that comes again changed.
_CACHE_MB = 4
# Just under the ten minutes after which the providers' SDKs give up.
_TIMEOUT_SECONDS = 570

_EXAMPLES = """
pii-gateway https://api.anthropic.com
pii-gateway https://api.openai.com --port 8081 --vault vault.json
"""

_CLIENTS = """\
Point a client at it. The client keeps its own key or login.
  Claude Code, Anthropic SDKs:  export ANTHROPIC_BASE_URL={url}
  OpenAI SDKs:                  export OPENAI_BASE_URL={url}{v1}
  Google's SDKs:                export GOOGLE_GEMINI_BASE_URL={url}
  Ollama's clients:             export OLLAMA_HOST={url}
  Codex, in ~/.codex/config.toml:
    model_provider = "pii"
    [model_providers.pii]
    name = "pii-gateway"
    base_url = "{url}{v1}"
    {credential}"""


def _upstream(text: str) -> str:
    with contextlib.suppress(ValueError):
        url = urlsplit(text)
        is_bare = not (url.username or url.password or url.query or url.fragment or " " in text)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and is_bare:
            return text.rstrip("/")
    raise argparse.ArgumentTypeError(
        "expected an address such as https://api.openai.com, with no key or query"
    )


def _parser() -> argparse.ArgumentParser:
    parser = command.parser(
        "pii-gateway",
        "Mask each request to an LLM API, and restore its reply: a proxy on loopback.",
        _EXAMPLES,
    )
    add = parser.add_argument
    add("upstream", metavar="UPSTREAM", type=_upstream, help="the provider's address")
    add(
        "--port",
        metavar="N",
        type=command.whole_number(0, 65535),
        default=8080,
        help="0 takes any free port (default: %(default)s)",
    )
    add("--policy", metavar="FILE", help="a policy in TOML or JSON")
    add(
        "--manifest", metavar="FILE", help="a runtime manifest from pii-install (default: the built-in model)"
    )
    add("--vault", metavar="FILE", type=Path, help="keep known values here, across restarts")
    add(
        "--media",
        choices=("drop", "pass", "refuse"),
        default="drop",
        help="what happens to a picture or another part that cannot be read (default: %(default)s)",
    )
    add(
        "--timeout",
        metavar="SECONDS",
        type=command.whole_number(1, 86_400),
        default=_TIMEOUT_SECONDS,
        help="how long the provider may be silent (default: %(default)s)",
    )
    return parser


def _key() -> bytes:
    """The user's key for placeholders, which is made at first need."""
    path = store_root() / "gateway.key"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock"), mode=_OWNER_ONLY):
        if not path.exists():
            write_atomically(path, secrets.token_hex().encode(), _OWNER_ONLY)
    if os.name == "posix" and path.stat().st_mode & 0o077:
        path.chmod(_OWNER_ONLY)
    return read_key(path)


class _Ledger(Session):
    """All that a vault file holds. Nothing is masked with it, so it keeps no index."""

    def adopt(self, vault: Mapping[str, str]) -> None:
        self.masker.adopt(vault)


def _memory(engine: Engine, vault: Path | None) -> Memory:
    key = _key()
    if vault is None:
        return Memory(engine, key, {})
    file, empty = VaultFile(vault), engine.session("hash", key)
    ledger = _Ledger(empty.read, empty.known, empty.masker)

    def save(entries: Mapping[str, str]) -> None:
        file.claim(ledger)
        ledger.adopt(entries)
        file.save(ledger)

    file.remove_leftovers()
    save({})  # A file that cannot be written is refused now, and not at the first request.
    return Memory(engine, key, ledger.entries, save)


def _log(line: str) -> None:
    # A closed terminal must not fail a request.
    with contextlib.suppress(OSError):
        print(line, file=sys.stderr, flush=True)


async def _serve(gateway: "Gateway", upstream: str, port: int) -> None:
    async with contextlib.AsyncExitStack() as stack:
        try:
            url = f"http://127.0.0.1:{await stack.enter_async_context(gateway.listening(port))}"
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise PiiError(f"cannot listen on port {port} ({reason}); choose another with --port") from None
        is_chatgpt = upstream.endswith("/codex")
        clients = _CLIENTS.format(
            url=url,
            v1="" if is_chatgpt or upstream.endswith("/openai") else "/v1",
            credential="requires_openai_auth = true" if is_chatgpt else 'env_key = "OPENAI_API_KEY"',
        )
        print(f"listening on {url}\n{clients}", flush=True)
        await asyncio.Event().wait()


def _run(options: argparse.Namespace) -> int:
    if importlib.util.find_spec("aiohttp") is None:
        raise PiiError("the extra `gateway` is missing; run pip install 'pii-worker[gateway]'")
    from pii_worker.gateway.server import Gateway

    # aiohttp and asyncio log what they could not parse.
    logging.disable()
    # A stream's event waits this long for the interpreter while another request is being masked.
    sys.setswitchinterval(0.001)
    engine = Engine(options.manifest, options.policy, cache_mb=_CACHE_MB)
    masker = BodyMasker(engine, _memory(engine, options.vault), options.media)
    asyncio.run(
        _serve(Gateway(options.upstream, masker, options.timeout, _log), options.upstream, options.port)
    )
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    return command.run("pii-gateway", lambda: _run(options))


if __name__ == "__main__":
    sys.exit(main())
