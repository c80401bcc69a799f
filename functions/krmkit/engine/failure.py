"""Says why a command stopped, in place of a traceback."""

from krm_sdk import KrmError, Location, Result

from .pipeline import internal_error


def explain(error: Exception) -> list[Result]:
    if isinstance(error, KrmError):
        return error.results
    if isinstance(error, MemoryError):
        return [Result("error", "out of memory; split the input or allow more")]
    if isinstance(error, OSError):
        return [Result("error", error.strerror or str(error), Location(file=str(error.filename or "")))]
    return [internal_error(error)]
