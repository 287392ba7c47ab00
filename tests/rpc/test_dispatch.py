"""Requests side by side, with an inference that moves only when the test lets it."""

import json
import queue
import threading
import time

import pytest

from pii_worker.engine import Engine
from pii_worker.rpc import dispatch, outbox
from pii_worker.rpc.outbox import Outbox

LONG = " ".join(map(str, range(3000)))


class Bench:
    def __init__(self, folder):
        self.engine, self.outbox = Engine(folder), Outbox()
        self.dispatcher = dispatch.Dispatcher(self.engine, self.outbox)
        self.entered, self.permits = queue.SimpleQueue(), threading.Semaphore(0)
        graph = self.engine.model()._graph
        run = graph.run

        def held(windows):
            self.entered.put(len(windows[0]))
            assert self.permits.acquire(timeout=60)
            return run(windows)

        graph.run = held
        self._messages = map(json.loads, self.outbox)

    def send(self, method, request_id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self.dispatcher.receive(json.dumps(message | ({"id": request_id} if request_id else {})).encode())

    def receive(self):
        return next(self._messages)

    def rest(self):
        self.permits.release(10_000)
        self.dispatcher.finish()
        return list(self._messages)


@pytest.fixture
def bench(standin):
    bench = Bench(standin())
    yield bench
    bench.permits.release(10_000)


def test_a_short_request_waits_for_one_window_only(bench):
    bench.send("detect", "long", texts=[LONG])
    assert bench.entered.get() == 30
    bench.send("detect", "short", texts=["Alice"])
    while len(bench.engine.model().inference._waiting) < 2:
        time.sleep(0.001)
    bench.permits.release(2)
    assert bench.receive()["id"] == "short"
    assert [reply["id"] for reply in bench.rest()] == ["long"]


def test_no_number_of_long_requests_keeps_a_shorter_one_from_its_turn(bench, monkeypatch):
    long_ones_may_end = threading.Event()

    def detect(_engine, params, _monitor):
        if len(params.texts[0]) > 100_000:
            long_ones_may_end.wait(10)

    monkeypatch.setattr(dispatch.methods, "detect", detect)
    for number in range(1, 9):
        bench.send("detect", number, texts=["a" * 400_000])
    bench.send("detect", "shorter", texts=["a" * 70_000])
    first = bench.receive()
    long_ones_may_end.set()
    assert first["id"] == "shorter"
    assert len(bench.rest()) == 8


def test_other_methods_do_not_wait_for_inference(bench):
    bench.send("detect", 1, texts=[LONG])
    bench.entered.get()
    bench.send("info", 2)
    bench.send("restore", 3, text="", vault={})
    assert [bench.receive()["id"], bench.receive()["id"]] == [2, 3]


def test_cancelling_answers_once_and_stops_the_work(bench):
    bench.send("detect", 1, texts=[LONG], progress="p")
    bench.entered.get()
    for request_id in ("1", 1, 1):
        bench.send("$/cancelRequest", id=request_id)
    assert [(reply["id"], reply["error"]["code"]) for reply in bench.rest()] == [(1, -32800)]
    for lane in bench.dispatcher._lanes.values():
        lane.shutdown()
    assert bench.engine.model().inference.tokens_inferred == 30


@pytest.mark.parametrize("text", [LONG, ""], ids=len)
def test_progress_rises_to_its_total_before_the_reply(bench, text):
    bench.send("detect", 1, texts=[text], progress="p")
    *notes, reply = bench.rest()
    assert {(note["method"], note["params"]["token"]) for note in notes} == {("$/progress", "p")}
    done = [note["params"]["value"]["done"] for note in notes]
    assert done == sorted(done)
    assert (done[0], done[-1]) == (1, notes[-1]["params"]["value"]["total"])
    assert reply["id"] == 1


def test_busy_refuses_only_what_does_not_fit(bench, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_WAITING_BYTES", 20_000)
    bench.send("detect", 1, texts=[LONG])
    bench.send("detect", 2, texts=[LONG])
    assert [(reply["id"], reply.get("error", {}).get("code")) for reply in bench.rest()] == [
        (2, -32004),
        (1, None),
    ]


def test_a_reply_too_big_for_its_frame_is_an_error(bench, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_FRAME_BYTES", 2000)

    def restore(count):
        params = {"text": "<EMAIL_1>" * count, "vault": {"<EMAIL_1>": "a" * 100}}
        return {"jsonrpc": "2.0", "id": count, "method": "restore", "params": params}

    bench.dispatcher.receive(json.dumps(restore(20)).encode())
    assert bench.receive()["error"]["data"]["limit"] == "frame_bytes"
    bench.dispatcher.receive(json.dumps([restore(6), restore(9), restore(1)]).encode())
    assert [(reply["id"], "result" in reply) for reply in bench.receive()] == [
        (6, True),
        (9, False),
        (1, True),
    ]


def test_restore_is_held_to_the_limit_on_text(bench):
    bench.engine.max_text_bytes = 18
    bench.send("restore", 1, text="<EMAIL_1>" * 2, vault={"<EMAIL_1>": "a" * 100})
    assert bench.receive()["result"]["text"] == "a" * 200
    bench.send("restore", 2, text="<EMAIL_1>" * 2 + ".", vault={})
    assert bench.receive()["error"]["data"] == {"limit": "text_bytes", "max": 18}
