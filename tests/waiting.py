import time


def until(probe, *, timeout=15):
    """Poll until `probe` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (seen := probe()):
        assert time.monotonic() < deadline, f"still {seen!r} after {timeout} s"
        time.sleep(0.02)
    return seen
