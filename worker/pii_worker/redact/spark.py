"""Redacting a column of a Spark DataFrame. Needs the `spark` extra."""

import os
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

from pii_manifests import PiiError
from pii_worker.engine import Engine
from pii_worker.errors import InputError
from pii_worker.limits import DEFAULT_MAX_TEXT_MB, MAX_TEXTS, MIB
from pii_worker.masking.placeholders import Style, check_options
from pii_worker.monitor import Monitor
from pii_worker.policy.settings import Policy, PolicyLike, as_policy, to_json
from pii_worker.text.spans import Text

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["redact_column"]

# A character is at most four bytes, so a batch of this many stays well within a request's limit.
_BATCH_CHARACTERS = DEFAULT_MAX_TEXT_MB * MIB // 8

_engines: dict[tuple[str | None, bytes, int], Engine] = {}
_loading = threading.Lock()


def redact_column(
    frame: "DataFrame",
    column: str,
    *,
    output: str | None = None,
    style: Style = "label",
    key: str | None = None,
    manifest: str | os.PathLike[str] | None = None,
    policy: PolicyLike | None = None,
    context: str | None = None,
    format: Literal["text", "json", "html"] | None = None,
    threads: int = 1,
) -> "DataFrame":
    """`frame` with `column` redacted, in place or into the new column `output`. Nulls stay null.

    Each row gives what `Detector.redact` gives for it alone, however the rows are partitioned.

    Args:
        frame: The DataFrame.
        column: The name of one of its string columns.
        output: A name for the result, if `column` is to be kept.
        style: "label", "redacted", "mask" or "hash".
        key: The secret for the style "hash".
        manifest: The path of a model's runtime manifest on the executors. The default is the built-in model.
        policy: A `Policy`, a dict, or the path of a policy file on the driver.
        context: A name that is read before each value, such as the column's.
        format: "json" or "html" for a column of such documents, which then stay valid.
        threads: Inference threads in each Python process.
    """
    try:
        import pandas as pd
        import pyarrow  # noqa: F401
        from pyspark.sql.pandas.functions import pandas_udf
        from pyspark.sql.types import StringType
    except ImportError:
        raise PiiError("Spark support is not installed; run: pip install 'pii-worker[spark]'") from None

    check_options(style, key)
    if style == "numbered":
        raise InputError(
            'executors cannot share numbers; use style="hash" with a key for stable placeholders'
        )
    if format not in (None, "text", "json", "html"):
        raise InputError('`format` must be "text", "json" or "html"')
    types = dict(frame.dtypes)
    if column not in types:
        raise InputError(f"the DataFrame has no column {column!r}")
    if not types[column].startswith(("string", "varchar", "char")):
        raise InputError(f"column {column!r} is of type {types[column]}; cast it to string first")
    path = None if manifest is None else os.fspath(manifest)
    # A policy file is read here, so the executors need no copy of it.
    rules = as_policy(policy)

    def redact_batch(values: pd.Series) -> pd.Series:
        texts = [Text(value, context, format) if isinstance(value, str) else None for value in values]
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        masked = _redact_each(_engine(path, rules, threads), distinct, style, key)
        return pd.Series([None if text is None else masked[text] for text in texts], dtype=object)

    source = frame["`{}`".format(column.replace("`", "``"))]
    as_udf: Any = pandas_udf  # Its stubs lack the form that reads type hints.
    return frame.withColumn(output or column, as_udf(redact_batch, StringType())(source))


def _engine(manifest: str | None, policy: Policy, threads: int) -> Engine:
    """Spark reuses its Python processes, so the model is loaded once in each and not once a task."""
    settings = manifest, to_json(policy), threads
    with _loading:
        if settings not in _engines:
            _engines[settings] = Engine(manifest, policy, threads)
        return _engines[settings]


def _redact_each(engine: Engine, texts: Sequence[Text], style: Style, key: str | None) -> dict[Text, str]:
    """Detection is batched, masking is not: one row's values must not change how another is masked."""
    return {
        text: engine.session(style, key).redact([detection])[0].text
        for batch in _batches(texts)
        for text, detection in zip(batch, engine.read_texts(batch, engine.policy, Monitor()), strict=True)
    }


def _batches(texts: Sequence[Text]) -> Iterator[list[Text]]:
    batch: list[Text] = []
    size = 0
    for text in texts:
        length = len(text.text) + len(text.context or "")
        if batch and (size + length > _BATCH_CHARACTERS or len(batch) == MAX_TEXTS):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += length
    yield batch
