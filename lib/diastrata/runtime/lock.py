"""One run at a time on an output."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock

from diastrata import files
from diastrata.errors import InputError

HEARTBEAT, EXPIRY, SETTLING = 10.0, 90.0, 2.0  # seconds


@contextmanager
def exclusive(folder: str, wait_minutes: float) -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether the lock is still held."""
    deadline = time.monotonic() + 60 * wait_minutes
    # The system frees a file lock when its process dies, but only a disk has one.
    attempt = _file_lock if files.on_disk(folder) else _lease
    with ExitStack() as held:
        while True:
            with suppress(TimeoutError):
                still_ours = held.enter_context(attempt(f"{folder}/lock"))
                break
            if time.monotonic() >= deadline:
                raise InputError(
                    f"Another run is using this output (it holds {folder}/lock). "
                    "Try again when it ends, or wait for it with --set tables.wait_minutes=60."
                )
            time.sleep(1)
        yield still_ours


@contextmanager
def _file_lock(uri: str) -> Iterator[Callable[[], bool]]:
    with FileLock(uri, timeout=0):
        yield lambda: True


@contextmanager
def _lease(uri: str) -> Iterator[Callable[[], bool]]:
    """A file with the holder's name and the time, renewed while it lives. Of two claims, the later stands."""
    name, done = uuid.uuid4().hex, threading.Event()

    def claimed() -> tuple[str, float]:
        try:
            who, when = files.read(uri).decode().split() if files.exists(uri) else ("", "0")
        except FileNotFoundError:  # released just now
            return "", 0
        return who, float(when)

    def ours() -> bool:
        return claimed()[0] == name

    def claim() -> None:
        files.write(uri, f"{name} {time.time()}".encode())

    def renew() -> None:
        while not done.wait(HEARTBEAT):
            with suppress(OSError):
                if ours():
                    claim()

    if time.time() - claimed()[1] < EXPIRY:
        raise TimeoutError
    claim()
    time.sleep(SETTLING)
    if not ours():
        raise TimeoutError
    heart = threading.Thread(target=renew, daemon=True)
    heart.start()
    try:
        yield ours
    finally:
        done.set()
        heart.join()
        if ours():
            files.remove(uri)
