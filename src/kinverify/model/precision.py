"""The precision of flint's balls, for the symbolic and the numeric route alike."""

from collections.abc import Iterator
from contextlib import contextmanager

from flint import ctx

from kinverify.model.threads import PROCESS_STATE


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """flint has one precision for the whole process, so other threads wait while this is set."""
    with PROCESS_STATE:
        previous, ctx.prec = ctx.prec, bits
        try:
            yield
        finally:
            ctx.prec = previous
