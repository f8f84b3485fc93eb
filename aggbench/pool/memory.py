"""Refusing an allocation that would have the process killed."""

_ALWAYS_FITS = 2**28


def require_memory(n_bytes: float, what: str) -> None:
    """Raise `MemoryError`, naming `what`, unless that much memory is free."""
    if n_bytes <= _ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if n_bytes > free:
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free; "
            "use fewer rows, trees or jobs"
        )
