"""A mock provider on loopback, and `pii-gateway` as a child process."""

import http.client
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

POLICY = {"model": False, "deny": {"private_person": ["王小明"]}}
# As in tests/embedding/test_commands.py, a folder of installed commands may be named.
INSTALLED = os.environ.get("PII_TEST_COMMANDS")
COMMAND = [f"{INSTALLED}/pii-gateway"] if INSTALLED else [sys.executable, "-m", "pii_worker.commands.gateway"]


class Seen(NamedTuple):
    method: str
    path: str
    headers: http.client.HTTPMessage
    body: str


class Call(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen.append(Seen(self.command, self.path, self.headers, self.body))
        self.server.answer(self)

    do_GET = do_HEAD = do_DELETE = do_POST

    def begin(self, content_type, status=200, headers=()):
        self.send_response(status)
        for name, value in {
            "Content-Type": content_type,
            "Transfer-Encoding": "chunked",
            **dict(headers),
        }.items():
            if value:
                self.send_header(name, value)
        self.end_headers()

    def write(self, chunk):
        """An empty `chunk` ends the body."""
        data = chunk.encode() if isinstance(chunk, str) else chunk
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def reply(self, *chunks, content_type="application/json", status=200, headers=()):
        self.begin(content_type, status, headers)
        for chunk in (*chunks, "") if self.command != "HEAD" else ():
            self.write(chunk)

    def wait_for_hang_up(self):
        self.close_connection = True
        self.connection.settimeout(60)
        assert self.rfile.read(1) == b""

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Records each request in `seen`, and lets `answer` reply to it."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Call)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self):
        self.seen, self.answer = [], lambda call: call.reply("{}")

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Running:
    """The gateway to `upstream`, with its files in `folder`."""

    def __init__(self, upstream, folder, *arguments):
        (folder / "policy.json").write_text(json.dumps(POLICY))
        self.process = subprocess.Popen(
            [*COMMAND, upstream, "--port=0", f"--policy={folder / 'policy.json'}", *arguments],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PII_WORKER_HOME": str(folder / "home")},
        )
        self.first_line = self.process.stdout.readline()
        assert self.first_line, self.process.stderr.read()
        self.url = self.first_line.split()[-1]
        self.log, self._logging = [], threading.Condition()
        self._reader = threading.Thread(target=self._read_log)
        self._reader.start()

    def _read_log(self):
        for line in self.process.stderr:
            with self._logging:
                self.log.append(line)
                self._logging.notify_all()

    def logged(self, start):
        """The first line of the log that has this `start`, once there is one."""
        with self._logging:
            return self._logging.wait_for(
                lambda: next((one for one in self.log if one.startswith(start)), ""), 60
            )

    def open(self, path, body=None, headers=(), method=None):
        """The connection on which a request has been sent."""
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if data is None else "POST"), path, data, dict(headers))
        return connection

    def call(self, *arguments, **options):
        """The response, with its body as `text`."""
        connection = self.open(*arguments, **options)
        try:
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        self._reader.join()
        self.rest_of_stdout = self.process.stdout.read()
        self.process.stdout.close()
        self.process.stderr.close()


def chat(*texts, **members):
    return {"messages": [{"role": "user", "content": text} for text in texts], **members}
