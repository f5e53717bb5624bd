"""The one line to show for an error that is not a bug, wherever it was raised."""

import re

from diastrata.errors import InputError

# An executor's exception reaches the driver as the text of its traceback.
FROM_EXECUTOR = re.compile(r"diastrata\.errors\.(?:InputError|NotApplicable): (.+)")
DISK_FULL = ("No space left on device", "database or disk is full", "Disk quota exceeded")


def cause(error: BaseException) -> str | None:
    text = str(error)
    if any(sign in text for sign in DISK_FULL):
        return "The disk is full. Free some space and run the same command again."
    if isinstance(error, InputError | OSError):
        return text
    if "OutOfMemoryError" in text:
        return "Spark ran out of memory. Raise `spark.driver_memory`, or on a cluster `--executor-memory`."
    if "JAVA_GATEWAY_EXITED" in text:
        return "Spark did not start. It needs Java 17 or later; `java -version` shows yours."
    found = FROM_EXECUTOR.search(text)
    return found[1] if found else None
