"""The state that Python and its libraries keep for the whole process."""

import atexit
import gc
import threading

# Held by the one thread that changes flint's or mpmath's precision, Matplotlib's settings, the
# global generators or the imported modules.
PROCESS_STATE = threading.RLock()


def spare_the_collector() -> None:
    """For a process of our own. Imports make many lasting objects, and searching them is slow."""
    gc.set_threshold(50_000, 10, 10)
    atexit.register(gc.freeze)
