import os
import shutil
import sys
from importlib.util import find_spec

import pytest

from pii_worker import Detector, InputError, PiiError, Policy
from pii_worker.redact import spark as adapter

MAIL = "maria.keller@fastmail.com"
RULES = Policy(model=False)
NOTES = [f"write to {MAIL}", None, "", "password=Xk29!fjq0Lm", "or Xk29!fjq0Lm", "电话 13800138000 😀"] * 10


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(PiiError, match=r"pii-worker\[spark\]"):
        adapter.redact_column(None, "note")


def test_rows_over_the_limit_of_one_request_are_split(monkeypatch):
    monkeypatch.setattr(adapter, "_BATCH_CHARACTERS", 10)
    texts = [adapter.Text(letter * 4) for letter in "abcde"]
    assert list(adapter._batches(texts)) == [texts[:2], texts[2:4], texts[4:]]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """Two executors, each a JVM of its own, that listen on loopback only."""
    if not all(map(find_spec, ("pyspark", "pyarrow", "pandas"))) or not shutil.which("java"):
        pytest.skip("needs the spark extra and Java")
    import pyspark
    from pyspark.sql import SparkSession

    # The cluster keeps its logs under SPARK_HOME.
    home = tmp_path_factory.mktemp("spark")
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(os.path.join(pyspark.__path__[0], name))  # noqa: PTH118
    with pytest.MonkeyPatch.context() as patch:
        for name in ("SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"):
            patch.setenv(name, "127.0.0.1")
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        quick = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.master.rest.enabled": "false",
            "spark.driver.extraJavaOptions": quick,
            "spark.executor.extraJavaOptions": quick,
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.sql.execution.arrow.maxRecordsPerBatch": "4",
            "spark.sql.warehouse.dir": str(home / "warehouse"),
        }
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
        yield session
        session.stop()


@pytest.mark.extras
def test_two_executors_give_the_result_of_one_process(spark):
    import pandas as pd
    from pyspark.sql.functions import pandas_udf

    @pandas_udf("string")
    def process(notes: pd.Series) -> pd.Series:
        from pii_worker.redact.spark import _engines

        return pd.Series([f"{os.getpid()} {[id(each) for each in _engines.values()]}"] * len(notes))

    rows = spark.sparkContext.parallelize(list(enumerate(NOTES)), 6)
    frame = spark.createDataFrame(rows, "id int, `user.note` string")
    result = adapter.redact_column(frame, "user.note", output="clean", style="hash", key="k")
    result = sorted(result.withColumn("process", process("clean")).collect())

    detector = Detector()
    expected = [None if note is None else detector.redact(note, style="hash", key="k").text for note in NOTES]
    assert [(row["user.note"], row.clean) for row in result] == list(zip(NOTES, expected, strict=True))
    assert "<EMAIL_" in expected[0]
    # Six tasks of three batches each ran in two processes, each of which made one detector.
    processes = {row.process for row in result}
    assert len(processes) == 2
    assert all("," not in each and "[]" not in each for each in processes)


@pytest.mark.extras
def test_a_json_column_is_replaced_in_place(spark):
    frame = spark.createDataFrame([('{"card": 4111111111111111}',), (None,)], "event string")
    result = adapter.redact_column(frame, "event", format="json", policy=RULES)
    assert [tuple(row) for row in result.collect()] == [('{"card": "<PAYMENT_CARD>"}',), (None,)]


@pytest.mark.extras
@pytest.mark.parametrize(
    ("column", "options", "said"),
    [
        ("nope", {}, "no column"),
        ("id", {}, "cast it to string"),
        ("note", {"style": "numbered"}, "hash"),
        ("note", {"style": "hash"}, "`key`"),
        ("note", {"policy": {"kindz": []}}, "policy"),
    ],
)
def test_mistakes_are_refused_on_the_driver(spark, column, options, said):
    with pytest.raises(InputError, match=said):
        adapter.redact_column(spark.createDataFrame([], "id int, note string"), column, **options)
