"""The secret for `--style hash`."""

import codecs
from pathlib import Path

from pii_worker.errors import InputError


def read_key(path: Path) -> bytes:
    """The key in the file at `path`. Editors add a BOM or a last line end, which must not change it."""
    try:
        key = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the key file {path} ({error.strerror}); check the path") from None
    if key.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and len(key) % 2 == 0:
        key = key.decode("utf-16", "surrogatepass").encode(errors="surrogatepass")
    key = key.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
    if not key:
        raise InputError(f"{path} is empty; put a long random secret in it")
    return key
