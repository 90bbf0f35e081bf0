"""An exception for each status of the C library."""


class Error(Exception):
    """Its message names the cause, and the file and node if there is one."""


class MismatchError(Error):
    """Two graphs gave different results."""


class UsageError(Error, ValueError):
    """The request is wrong: an unknown name, a wrong input shape."""


class InvalidError(Error):
    """A file is unreadable, unwritable, invalid or past a limit."""


class UnsupportedError(Error):
    """Valid, but not possible here: an op that cannot run, no GPU."""


class VerificationWarning(UserWarning):
    """Part of an optimized model could not be compared with the original."""


BY_STATUS: dict[int, type[Exception]] = {
    1: MismatchError,
    2: UsageError,
    3: InvalidError,
    4: UnsupportedError,
    5: MemoryError,
}
