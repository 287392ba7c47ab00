import hashlib
import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from huggingface_hub import constants, file_download

import standins
from pii_installer.cli import main
from pii_manifests import documents
from pii_worker import Detector, Policy

COMMIT = "c0ffee" + "0" * 34


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def manifest(self):
        assert self.code == 0, self.err
        return documents.load_runtime(self.out.removesuffix("\n"))

    @property
    def folder(self):
        return Path(self.manifest.model_dir)

    @property
    def failure(self):
        assert (self.code, self.out) == (1, ""), self.err
        line = self.err.splitlines()[-1]
        assert line.startswith("pii-install: ") and "internal error" not in line
        return line

    def finds(self, text):
        spans = Detector(self.manifest, policy=Policy(rules=False)).detect(text)
        return [(text[span.start : span.end], span.label) for span in spans]


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run pii-install in this process, from an empty folder."""
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")

    def run(*args):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def install(cli):
    return lambda *args: cli(*args, "--no-tune")


@pytest.fixture
def model(tmp_path):
    """A token classifier with no astrlink-model.json."""
    return standins.build(tmp_path / "model", form=None)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def refused(install, store):
    """The error of an install that must leave nothing behind."""

    def run(*args):
        line = install(*args).failure
        assert not list(store.glob("installations/*")) and not list(store.glob("staging/model"))
        assert not Path("run.json").exists()
        return line

    return run


@pytest.fixture
def snapshot():
    def take(*folders):
        files = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files if path.name != "lock"}

    return take


@dataclass
class Hub:
    """The part of the Hub's API that downloads use."""

    repos: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    corrupt: set = field(default_factory=set)
    drops: dict = field(default_factory=dict)
    """Path to the number of times that its download is cut off half-way."""
    stalls: set = field(default_factory=set)
    stalled: threading.Event = field(default_factory=threading.Event)
    lists_hashes: bool = True
    status: int = 200

    def publish(self, repo_id, folder, revisions=("main",), commit=COMMIT):
        files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        self.repos |= {(repo_id, name): (commit, files) for name in (commit, *revisions)}

    def downloads(self):
        return [
            path.split("/", 5)[5] for method, path in self.requests if method == "GET" and "/resolve/" in path
        ]


def _metadata(path, data):
    blob = hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()
    entry = {"rfilename": path, "size": len(data), "blobId": blob}
    if ".onnx" in path or path.endswith(".safetensors"):
        entry["lfs"] = {"sha256": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 130}
    return entry


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        hub.requests.append((self.command, path))
        parts = path.removeprefix("/api/models").split("/", 5)
        repo_id, revision = "/".join(parts[1:3]), parts[4] if parts[4:] else "main"
        if hub.status != 200:
            return self.reply(hub.status)
        if (repo_id, revision) not in hub.repos:
            known = any(name == repo_id for name, _ in hub.repos)
            return self.reply(404, {"X-Error-Code": "RevisionNotFound" if known else "RepoNotFound"})
        commit, files = hub.repos[repo_id, revision]
        if path.startswith("/api/"):
            siblings = [
                _metadata(*file) if hub.lists_hashes else {"rfilename": file[0]} for file in files.items()
            ]
            return self.reply(
                200, body=json.dumps({"id": repo_id, "sha": commit, "siblings": siblings}).encode()
            )
        name = parts[5]
        entry = _metadata(name, files[name])
        headers = {"X-Repo-Commit": commit, "ETag": entry.get("lfs", {}).get("sha256", entry["blobId"])}
        data = files[name][:-1] + b" " if name in hub.corrupt else files[name]
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        if self.command == "GET" and name in hub.stalls:
            self.reply(200, headers, data, dropped=True)
            hub.stalled.set()
            with suppress(OSError):
                self.rfile.read()  # Until the client has gone.
            return None
        dropped = self.command == "GET" and hub.drops.get(name, 0) > 0
        if dropped:
            hub.drops[name] -= 1
        return self.reply(206 if start else 200, headers, data[start:], dropped)

    do_HEAD = do_GET

    def reply(self, status, headers=(), body=b"", dropped=False):
        self.send_response(status)
        for header in dict(headers, **{"Content-Length": str(len(body))}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if dropped else body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="package")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.05,), daemon=True).start()
        yield running
        running.shutdown()


def _loopback_only(host, *args, resolve=socket.getaddrinfo, **options):
    if host != "127.0.0.1":
        pytest.fail(f"the test was about to reach {host}")
    return resolve(host, *args, **options)


@pytest.fixture(autouse=True)
def hub(request, server, monkeypatch, tmp_path):
    """Unless a test is marked as needing more, the only Hub that it can reach is this one."""
    server.hub = Hub()
    if not request.node.get_closest_marker("extras"):
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HF_ENDPOINT", endpoint)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setattr(socket, "getaddrinfo", _loopback_only)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(file_download, "time", SimpleNamespace(**vars(time) | {"sleep": lambda _: None}))
    return server.hub
