"""Pipes and terminals, with the command as a process of its own."""

import os
import select
import signal
import time

import pytest

MAIL = b"maria.keller@fastmail.com"
posix = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal, signals or select on a pipe")


def on_terminal(spawn, *arguments, typed=b"", streams=("stdin", "stdout", "stderr"), **options):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    child = spawn(*arguments, **dict.fromkeys(streams, theirs), **options)
    os.close(theirs)
    os.write(ours, typed)
    return child, os.fdopen(ours, "rb", buffering=0)


def screen(terminal):
    shown = b""
    with terminal:
        try:
            while block := terminal.read(4096):
                shown += block
        except OSError:  # How Linux says that the other end has closed.
            pass
    return shown


def test_a_pipe_is_one_input_with_no_colour_and_no_bar(spawn):
    out, err = spawn().communicate(b'{"card": 4111111111111111}\r\n\r\n{"to": "%s"}' % MAIL)
    assert (out, err) == (b'{"card": "<PAYMENT_CARD>"}\r\n\r\n{"to": "<EMAIL>"}', b"")


@posix
def test_a_slow_pipe_is_written_line_by_line_but_a_private_key_waits(spawn):
    label = b"PRIVATE" + b" KEY"
    body = b"".join(os.urandom(32).hex().encode() + b"\n" for _ in range(4))
    child = spawn()
    child.stdin.write(b"to %s\n-----BEGIN %s-----\n%s" % (MAIL, label, body))
    child.stdin.flush()
    assert child.stdout.readline() == b"to <EMAIL>\n"
    child.stdin.write(b"%s-----END %s-----\n" % (body[::-1][1:] + b"\n", label))
    child.stdin.close()
    assert child.stdout.read() == b"<COMMON_SECRET>\n"


@posix
def test_the_prompt_colours_spans(spawn):
    child, terminal = on_terminal(
        spawn, "--style", "numbered", typed=b"to %s\n\ncc %s <EMAIL_1>\n:Q\n" % (MAIL, MAIL)
    )
    shown = screen(terminal)
    assert child.wait() == 0
    assert b"text> " in shown and b"\x1b[7;36m%s\x1b[0m" % MAIL in shown
    assert b"cc \x1b[1;36m<EMAIL_1>\x1b[0m <EMAIL_1>" in shown


@posix
def test_no_color_is_honoured(spawn):
    _, terminal = on_terminal(spawn, MAIL.decode(), env={"NO_COLOR": "1"})
    assert screen(terminal) == b"<EMAIL>\r\n"


@posix
def test_a_bar_shows_on_a_terminal_and_a_stopped_run_leaves_no_file(spawn, folder):
    child, terminal = on_terminal(spawn, "-o", "out", streams=["stderr"])
    while not (list(folder.iterdir()) and select.select([terminal], [], [], 0)[0]):
        child.stdin.write(b"some text\n")
        child.stdin.flush()
        time.sleep(0.2)
    assert b"B/s" in terminal.read(4096)
    assert not (folder / "out").exists()
    child.send_signal(signal.SIGTERM)
    screen(terminal)
    assert child.wait() == 128 + signal.SIGTERM
    assert list(folder.iterdir()) == []
