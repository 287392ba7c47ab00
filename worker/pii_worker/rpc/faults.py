"""The error table: exceptions to JSON-RPC errors."""

from pii_manifests import ModelError, PiiError
from pii_manifests.command import describe
from pii_worker.errors import BusyError, CancelledError, InputError, LimitError, PolicyError
from pii_worker.rpc.codec import ParseError
from pii_worker.rpc.framing import FramingError
from pii_worker.rpc.messages import Error

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
OVER_LIMIT = -32001
INFERENCE_FAILED = -32002
START_FAILED = -32003
BUSY = -32004
CANCELLED = -32800


class RequestError(PiiError):
    """A message is not a JSON-RPC 2.0 request."""


class MethodError(PiiError):
    """A request names no method of ours."""


_CODES: dict[type[PiiError], int] = {
    ParseError: PARSE_ERROR,
    FramingError: PARSE_ERROR,
    RequestError: INVALID_REQUEST,
    MethodError: METHOD_NOT_FOUND,
    InputError: INVALID_PARAMS,
    BusyError: BUSY,
    CancelledError: CANCELLED,
}


def to_error(error: BaseException) -> Error:
    """Whatever is not foreseen counts as a failed inference: the text was not read."""
    if isinstance(error, LimitError):
        return Error(OVER_LIMIT, str(error), {"limit": error.limit, "max": error.max})
    if isinstance(error, PolicyError):
        return Error(INVALID_PARAMS, str(error), {"reason": "invalid_policy"})
    code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), INFERENCE_FAILED)
    return Error(code, describe(error))


def start_error(error: BaseException) -> Error:
    reason = "invalid_policy" if isinstance(error, PolicyError) else "internal_error"
    return Error(
        START_FAILED, describe(error), {"reason": error.reason if isinstance(error, ModelError) else reason}
    )
