import time


def wait_until(condition, timeout=20.0, what=None):
    """Gives the condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out after {timeout} s" + (f": {what()}" if what else ""))
        time.sleep(0.02)
    return value
