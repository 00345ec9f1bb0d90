"""Cheng et al.'s number of steps for a W2 accuracy. The search finds the witness by itself."""

from kinverify.verify.catalogue.bounds_files import from_file
from kinverify.verify.claims import Source
from kinverify.verify.verdicts import Verdict

_COMMON = {"source": Source("cheng", "Theorem 1"), "groups": ("convergence",)}

CLAIMS = (
    from_file(
        "cheng-theorem-1-as-printed",
        expected=Verdict.REFUTED,
        corrected_by="cheng-theorem-1",
        **_COMMON,
    ),
    from_file("cheng-theorem-1", expected=Verdict.TESTED, **_COMMON),
)
