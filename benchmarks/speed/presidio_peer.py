"""Presidio's default analyser behind pii-worker's framing. It runs in an environment of its own."""

import json
import sys
from collections.abc import Iterator
from importlib import import_module

from presidio_analyzer import AnalyzerEngine

# Presidio compares every result with every other, so it is faster on pieces than on one long text.
_PIECE = 4096


def pieces(text: str) -> Iterator[tuple[int, str]]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield start, text[start:end]
        start = end


def main() -> None:
    # Otherwise its email check would fetch the public suffix list.
    tldextract = import_module("tldextract")
    vars(tldextract)["extract"] = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    engine = AnalyzerEngine()
    while header := sys.stdin.buffer.read(4):
        request = json.loads(sys.stdin.buffer.read(int.from_bytes(header)))
        results = [
            {
                "spans": [
                    {"start": shift + found.start, "end": shift + found.end, "label": found.entity_type}
                    for shift, piece in pieces(text)
                    for found in engine.analyze(piece, language="en")
                ]
            }
            for text in request["params"]["texts"]
        ]
        body = json.dumps({"id": request["id"], "result": {"results": results}}).encode()
        sys.stdout.buffer.write(len(body).to_bytes(4) + body)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
