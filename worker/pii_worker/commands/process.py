"""Setting up a command's own process. Nothing here imports a native library."""

import contextlib
import ctypes
import os
import select
import signal
import stat
import sys
import threading
import time

_BELOW_NORMAL_PRIORITY_CLASS = 0x4000
_NICENESS = 10
_M_ARENA_MAX = -8


def prepare(threads: int) -> tuple[int, int]:
    """For the worker, before any thread starts. Returns the descriptors to read and write frames on."""
    _lower_priority()
    _share_one_heap()
    # NumPy does no products here, and its idle threads would spin.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    # A short request waits this long for the interpreter each time that a long one holds it.
    sys.setswitchinterval(0.001)
    for number in (signal.SIGINT, signal.SIGTERM):
        # Nothing needs cleaning up. On Windows a handler would not run while the main thread waits.
        signal.signal(number, signal.SIG_DFL if sys.platform == "win32" else lambda n, _: os._exit(128 + n))
    reader, writer = _private_stdio()
    threading.Thread(target=_leave_with_host, args=(writer,), daemon=True).start()
    return reader, writer


def fill_closed_stdout() -> None:
    """Else the next file to be opened would take its place. What is put there refuses every write."""
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")


def _lower_priority() -> None:
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _BELOW_NORMAL_PRIORITY_CLASS)
    else:
        with contextlib.suppress(OSError):
            os.nice(max(0, _NICENESS - os.nice(0)))


def _share_one_heap() -> None:
    """glibc gives each thread a heap, and the room that the cache frees in one is of no use to the others."""
    if sys.platform == "linux" and "MALLOC_ARENA_MAX" not in os.environ:
        with contextlib.suppress(AttributeError, OSError):  # Another C library.
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def _private_stdio() -> tuple[int, int]:
    """Whatever a library prints from now on is thrown away: it could corrupt a frame, or quote a text."""
    # Also fills the place of a closed stderr, which a copy would otherwise take.
    while (null := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    copies = os.dup(0), os.dup(1)
    for standard, copy in enumerate(copies):
        os.dup2(null, standard)
        if sys.platform == "win32":
            import msvcrt

            msvcrt.setmode(copy, os.O_BINARY)
        else:
            os.set_blocking(copy, True)
    os.close(null)
    return copies


def _leave_with_host(writer: int) -> None:
    """End the process once nothing can read `writer`."""
    mode = os.fstat(writer).st_mode
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)):
        return
    if sys.platform == "win32":
        while not _pipe_is_closing(writer):
            time.sleep(0.5)
    elif sys.platform == "darwin":
        # Its `poll` is silent on pipes, but `select` calls a broken one readable.
        select.select([writer], [], [])
        if stat.S_ISSOCK(mode):  # A socket is also readable when it is merely shut for writing.
            _wait_until_unwritable(writer)
    else:
        watcher = select.poll()
        watcher.register(writer, select.POLLERR | select.POLLHUP)
        watcher.poll()
    os._exit(0)


def _wait_until_unwritable(socket: int) -> None:
    with contextlib.suppress(OSError):
        while True:
            os.write(socket, b"")
            time.sleep(0.5)


if sys.platform == "win32":

    def _pipe_is_closing(descriptor: int) -> bool:
        import msvcrt

        pipe_local_information, closing_state = 24, 4
        status, fields = (ctypes.c_void_p * 2)(), (ctypes.c_ulong * 10)()
        failed = ctypes.windll.ntdll.NtQueryInformationFile(
            ctypes.c_void_p(msvcrt.get_osfhandle(descriptor)),
            status,
            fields,
            ctypes.sizeof(fields),
            pipe_local_information,
        )
        return not failed and fields[8] == closing_state
