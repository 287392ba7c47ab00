import os

import pytest


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX")
def test_a_closed_stdout_matters_only_if_the_result_goes_there(spawn, folder):
    (folder / "a.txt").write_text("ann@gmx.de\n")
    shown, saved = (spawn("-f", "a.txt", *more, preexec_fn=lambda: os.close(1)) for more in ([], ["-o", "b"]))
    assert shown.stderr.read() == b"pii-redact: a.txt: stdout is closed; name a file with -o\n"
    assert (shown.wait(), saved.wait()) == (1, 0)
    assert b"1 of 1 file done" in saved.stderr.read()
    assert "<EMAIL" in (folder / "b").read_text()
