"""A host for tests: a real worker process, and framing code that shares nothing with the worker's."""

import contextlib
import json
import subprocess
import sys
import threading


class Host:
    def __init__(self, *arguments, framing="length", command=(sys.executable, "-m", "pii_worker"), **options):
        self.framing = framing
        self.process = subprocess.Popen(
            [*command, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )
        self._last_id = 0
        # A worker that hangs fails its test instead of the whole run.
        self._deadline = threading.Timer(180, self.process.kill)
        self._deadline.daemon = True
        self._deadline.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._deadline.cancel()
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            with contextlib.suppress(OSError):
                pipe.close()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, message):
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        if self.framing == "length":
            self.write(len(body).to_bytes(4, "big") + body)
        elif self.framing == "headers":
            self.write(b"Content-Length: %d\r\n\r\n" % len(body) + body)
        else:
            self.write(body + b"\n")

    def receive(self):
        """The next message, or None at the end of the worker's output."""
        stdout = self.process.stdout
        if self.framing == "length":
            body = stdout.read(int.from_bytes(stdout.read(4), "big"))
        elif self.framing == "headers":
            header, _ = stdout.readline(), stdout.readline()
            body = stdout.read(int(header.removeprefix(b"Content-Length: "))) if header else b""
        else:
            body = stdout.readline()
        return json.loads(body.decode()) if body else None

    def start(self, method, **params):
        self._last_id += 1
        self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        return self._last_id

    def ask(self, method, **params):
        """The whole reply."""
        request_id = self.start(method, **params)
        reply = self.receive()
        assert reply["id"] == request_id
        return reply

    def call(self, method, **params):
        return self.ask(method, **params)["result"]

    def finish(self):
        """Close stdin. Returns the remaining messages, the exit code and stderr."""
        self.process.stdin.close()
        rest = list(iter(self.receive, None))
        return rest, self.process.wait(), self.process.stderr.read().decode()
