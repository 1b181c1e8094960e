"""How many cores there are to work on."""


def usable_cores() -> int:
    """Those that this process may use, under its affinity mask and its container's quota."""
    from joblib import cpu_count  # slow to import, and most searches run on one thread

    return int(cpu_count())
