"""Says why a command stopped, in place of a traceback."""

from krm_sdk import KrmError, Location, Result


def explain(error: Exception) -> list[Result]:
    if isinstance(error, KrmError):
        return error.results
    if isinstance(error, MemoryError):
        return [Result("error", "out of memory; split the input or allow more")]
    if isinstance(error, OSError):
        return [Result("error", error.strerror or str(error), Location(file=str(error.filename or "")))]
    return [internal_error(error)]


def internal_error(error: BaseException) -> Result:
    """Return an error that names where krmkit crashed. It leaves out the exception's text, which may quote a secret."""
    trace = error.__traceback__
    places = []
    while trace:
        places.append(f"{trace.tb_frame.f_globals.get('__name__')}:{trace.tb_lineno}")
        trace = trace.tb_next
    return Result("error", f"internal error: {type(error).__name__} in {' < '.join(places[:-4:-1])}; please report it")
