"""Expected failures. A message names the cause and the fix; the class sets the exit code."""


class Failure(Exception):
    code = "failed"
    exit_code = 1


class BadUsage(Failure):
    code = "usage"
    exit_code = 2


class ChangedMeanwhile(Failure):
    """What the user decided on is no longer what they were shown."""


class BadSetting(Failure):
    code = "settings"
    exit_code = 2


def explain(error: BaseException) -> str:
    """One line for a person, whatever was raised."""
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
