"""The two ways in which a workload ends early without a traceback."""


class Failure(Exception):
    """Bad input or a wrong result. The message names the cause and the fix."""


class Skip(Exception):
    """This device cannot do what was asked, which is no fault. The message says why."""


def first_line(error: BaseException) -> str:
    """Shorten one of torch's errors, which may go on with a C++ stack."""
    lines = str(error).strip().splitlines()
    return lines[0] if lines else type(error).__name__
