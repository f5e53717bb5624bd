"""One run at a time on an output."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

from filelock import FileLock

from diastrata import files
from diastrata.errors import InputError

HEARTBEAT, EXPIRY, SETTLING = 10.0, 90.0, 2.0  # seconds


@contextmanager
def exclusive(folder: str, wait_minutes: float) -> Iterator[None]:
    deadline = time.monotonic() + 60 * wait_minutes
    with ExitStack() as held:
        while True:
            with suppress(TimeoutError):
                held.enter_context(_attempt(f"{folder}/lock"))
                break
            if time.monotonic() >= deadline:
                raise InputError(
                    f"Another run is using this output (it holds {folder}/lock). "
                    "Try again when it ends, or wait for it with --set tables.wait_minutes=60."
                )
            time.sleep(1)
        yield


def _attempt(uri: str) -> AbstractContextManager:
    # The system frees a file lock when its process dies, but only a disk has one.
    return FileLock(uri, timeout=0) if files.on_disk(uri) else _lease(uri)


@contextmanager
def _lease(uri: str) -> Iterator[None]:
    """A file with the holder's name and the time, renewed while it lives. Of two claims, the later stands."""
    name, done = uuid.uuid4().hex, threading.Event()

    def holder() -> str | None:
        who, when = files.read(uri).decode().split() if files.exists(uri) else ("", "0")
        return who if time.time() - float(when) < EXPIRY else None

    def claim() -> None:
        files.write(uri, f"{name} {time.time()}".encode())

    def renew() -> None:
        while not done.wait(HEARTBEAT):
            with suppress(OSError):
                claim()

    if holder():
        raise TimeoutError
    claim()
    time.sleep(SETTLING)
    if holder() != name:
        raise TimeoutError
    heart = threading.Thread(target=renew, daemon=True)
    heart.start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        files.remove(uri)
