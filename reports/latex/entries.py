"""A claim with its place in a report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from kinverify.reports.latex.counterexamples import working
from kinverify.reports.latex.escaping import escape
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.prose import marked_words
from kinverify.reports.latex.theorems import Theorem
from kinverify.verify.claims import CheckedClaim
from kinverify.verify.selection import is_built_in
from kinverify.verify.sources import REFERENCES
from kinverify.verify.verdicts import Verdict

_LONGEST_HEADING = 150
# A shorter run of steps is easier to read again than to look up.
_FEWEST_SHARED_STEPS = 8
# Only what has been established is called a theorem.
_ENVIRONMENTS = {
    Verdict.PROVED: ("theorem", ""),
    Verdict.CERTIFIED: ("theorem", ""),
    Verdict.TESTED: ("claim", "tested, not proved"),
    Verdict.REFUTED: ("claim", "false as stated"),
    Verdict.UNDECIDED: ("claim", "undecided"),
}


@dataclass(frozen=True)
class Entry:
    checked: CheckedClaim
    slug: str
    prefix: str
    # For our own words about it.
    ours: Printer
    # How `kinverify check` finds it; None for a Python object.
    argument: str | None

    @property
    def label(self) -> str:
        return f"{self.prefix}:claim:{self.slug}"

    @cached_property
    def theorem(self) -> Theorem | None:
        problems = self.checked.claim.problems
        return Theorem(problems, self.ours, self.label, f"{self.prefix}:") if problems else None

    @property
    def printer(self) -> Printer:
        return self.theorem.theirs if self.theorem else self.ours

    @cached_property
    def working(self) -> str:
        witness = self.checked.evidence.witness
        return working(self.theorem, witness) if self.theorem and witness else ""

    @property
    def environment(self) -> str:
        return _ENVIRONMENTS[self.checked.verdict][0]

    @property
    def caveat(self) -> str:
        return _ENVIRONMENTS[self.checked.verdict][1]

    @property
    def title(self) -> str:
        """Only the catalogue marks formulas in a title: a user's is text, whatever is in it."""
        title = self.checked.claim.title
        return marked_words(title, self.printer) if self.is_built_in else escape(title)

    @property
    def heading(self) -> str:
        title = self.checked.claim.title
        return escape(title[:_LONGEST_HEADING] + "…") if title[_LONGEST_HEADING:] else self.title

    @property
    def is_built_in(self) -> bool:
        return is_built_in(self.checked.claim)

    @property
    def section(self) -> str:
        if self.reference == "summary":
            return "Claims from the authors' summary"
        return "Claims from other published work" if self.reference else "Claims"

    @property
    def reference(self) -> str | None:
        source = self.checked.claim.source
        return source.reference if source and source.reference in REFERENCES else None

    def before(self, entries: Sequence["Entry"]) -> list["Entry"]:
        return list(takewhile(lambda one: one is not self, entries))

    def shared_steps(self, earlier: Sequence["Entry"]) -> tuple["Entry | None", int]:
        """The first entry whose proof ends as this one's does, and for how many steps."""
        steps = self.checked.evidence.proof.steps
        for other in earlier:
            pairs = zip(steps[::-1], other.checked.evidence.proof.steps[::-1], strict=False)
            count = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            if count >= _FEWEST_SHARED_STEPS:
                return other, count
        return None, 0

    def among(self, entries: Sequence["Entry"], name: str) -> "Entry | None":
        """The entry of a built-in claim that this one refers to."""
        return next((one for one in entries if one.is_built_in and one.checked.name == name), None)
