"""JSON-RPC 2.0 envelopes: a frame's body to requests, and results to a body."""

import math
import re
from typing import NamedTuple

from pii_manifests import PiiError
from pii_manifests.validation import named, validated
from pii_worker.errors import LimitError, PolicyError
from pii_worker.limits import MAX_BATCH
from pii_worker.rpc import codec
from pii_worker.rpc.faults import MethodError, RequestError, to_error
from pii_worker.rpc.messages import PARAMS, DetectParams, Error, InfoParams, Params

Id = str | int | float | None

_SCALAR = rb'(?:"(?:[^"\\]|\\.)*+"|[\w.+-]++)'
_MEMBER = rb'\s*+"\w++"\s*+:\s*+' + _SCALAR + rb"\s*+"
_ID = rb'\s*+"id"\s*+:\s*+(' + _SCALAR + rb")\s*+"
_ID_FIRST = re.compile(rb"\A[^\[{]*+\{(?:" + _MEMBER + rb",)*?" + _ID + rb",")
_ID_LAST = re.compile(rb"," + _ID + rb"(?:," + _MEMBER + rb")*\}\s*\Z")
_ID_SEARCH_BYTES = 2048


class Request(NamedTuple):
    """`fault` is set, and `method` empty, if the request cannot be run."""

    id: Id
    wants_reply: bool
    method: str = ""
    params: Params = Params()
    fault: Error | None = None


class Message(NamedTuple):
    requests: list[Request]
    is_batch: bool


def parse(body: bytes) -> Message:
    try:
        document = codec.decode(body)
        if not isinstance(document, list) or not document:
            return Message([_request(document)], is_batch=False)
        if len(document) > MAX_BATCH:
            raise LimitError("batch", MAX_BATCH, f"a batch may hold {MAX_BATCH} messages; split it")
        return Message([_request(member) for member in document], is_batch=True)
    except PiiError as error:
        request_id = _id_at_an_edge(body) if isinstance(error, LimitError) else None
        return Message([Request(request_id, True, fault=to_error(error))], is_batch=False)


def _request(document: object) -> Request:
    if not isinstance(document, dict):
        return Request(None, True, fault=to_error(RequestError("a request must be a JSON object")))
    request_id, method = document.get("id"), document.get("method")
    if not _is_id(request_id):
        return Request(None, True, fault=to_error(RequestError("`id` must be a string, a number or null")))
    if document.get("jsonrpc") != "2.0":
        return Request(request_id, True, fault=to_error(RequestError('`jsonrpc` must be "2.0"')))
    if not isinstance(method, str):
        return Request(request_id, True, fault=to_error(RequestError("`method` must be a string")))
    try:
        return Request(request_id, "id" in document, method, _params(method, document.get("params")))
    except PiiError as error:
        return Request(request_id, "id" in document, fault=to_error(error))


def _params(method: str, value: object) -> Params:
    if method not in PARAMS:
        raise MethodError(f"unknown method {named(method)}; the methods are {', '.join(PARAMS)}")
    if (
        isinstance(value, dict)
        and "policy" in value
        and issubclass(PARAMS[method], InfoParams | DetectParams)
    ):
        # Checked apart, since hosts tell a bad policy from other bad params.
        validated(
            {"policy": value["policy"]}, InfoParams, lambda fault: PolicyError(f"invalid params: {fault}")
        )
    return codec.convert({} if value in (None, [], [None]) else value, PARAMS[method], "params")


def _is_id(value: object) -> bool:
    return value is None or type(value) in (str, int) or (type(value) is float and math.isfinite(value))


def _id_at_an_edge(body: bytes) -> Id:
    """The id of a message that is too big to parse. It stands before the params or after them."""
    match = _ID_FIRST.search(body[:_ID_SEARCH_BYTES]) or _ID_LAST.search(body[-_ID_SEARCH_BYTES:])
    try:
        value: Id = codec.decode(match[1]) if match else None
    except PiiError:
        return None
    return value if _is_id(value) else None


def reply(request_id: Id, outcome: object) -> bytes:
    """`outcome` is a result, or an `Error`."""
    key = "error" if isinstance(outcome, Error) else "result"
    return codec.encode({"jsonrpc": "2.0", "id": request_id, key: outcome})


def notification(method: str, params: object) -> bytes:
    return codec.encode({"jsonrpc": "2.0", "method": method, "params": params})
