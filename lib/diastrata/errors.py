"""Failures that the user can mend. The command line prints their message and no traceback."""


class InputError(ValueError):
    """A file, a setting or the environment is wrong; the message names the cause."""


class NotApplicable(InputError):
    """The data does not allow this job: `run` skips it, and asking for it by name is an error."""
