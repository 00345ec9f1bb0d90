"""The works that claims cite. An entry holds only what a source gave, so some are partial."""

import re
from dataclasses import dataclass
from typing import Literal

from kinverify.verify.claims import Source


@dataclass(frozen=True)
class Reference:
    authors: tuple[str, ...]
    year: int | None = None
    title: str | None = None
    # A book's publisher; or the journal or proceedings, as "Name 47(4), 1982–2010".
    venue: str | None = None
    arxiv: str | None = None
    # How the work was read, where that was not at first hand.
    note: str | None = None
    doi: str | None = None
    # Its type in BibTeX, if it has a venue.
    kind: Literal["article", "book", "inproceedings"] = "article"
    # Where the authors and the year would not do.
    own_label: str = ""

    @property
    def label(self) -> str:
        """Short enough for a column of a terminal."""
        *others, last = (re.sub(r"\S+\. ", "", author) for author in self.authors)
        names = f"{', '.join(others)} & {last}" if others else last
        return self.own_label or f"{f'{others[0]} et al.' if others[2:] else names} {self.year}"


_CITED_BY_THE_SUMMARY = "As cited in the summary by Bou-Rabee, Cox and Schieven."
_TEXTBOOK = "Cited for a standard result, by its name. The work was not opened."


def _textbook(authors: tuple[str, ...], year: int, title: str, publisher: str) -> Reference:
    return Reference(authors, year, title, publisher, note=_TEXTBOOK, kind="book")


# The catalogue lists its claims in this order of sources. Each key also names a group of claims.
REFERENCES: dict[str, Reference] = {
    "summary": Reference(
        ("N. Bou-Rabee", "S. Cox", "R. Schieven"),
        2026,
        "On couplings for kinetic Langevin diffusions",
        arxiv="2605.31088",
        note="Read only in the authors' public summary, whose section numbers are used here. "
        "A slip in the summary need not be one in the paper.",
        own_label="the authors' summary",
    ),
    "leimkuhler-matthews": Reference(
        ("B. Leimkuhler", "C. Matthews"),
        2013,
        "Robust and efficient configurational molecular sampling via Langevin dynamics",
        "Journal of Chemical Physics 138, 174102",
        doi="10.1063/1.4802990",
    ),
    "leimkuhler-matthews-overdamped": Reference(
        ("B. Leimkuhler", "C. Matthews"),
        2013,
        "Rational construction of stochastic numerical methods for molecular sampling",
        "Applied Mathematics Research Express 2013(1), 34–56",
        note=_CITED_BY_THE_SUMMARY,
        own_label="Leimkuhler & Matthews 2013, AMRX",
    ),
    "sanz-serna-zygalakis": Reference(
        ("J. M. Sanz-Serna", "K. C. Zygalakis"),
        2021,
        "Wasserstein distance estimates for the distributions of numerical approximations to "
        "ergodic stochastic differential equations",
        "Journal of Machine Learning Research 22",
    ),
    "cheng": Reference(
        ("X. Cheng", "N. S. Chatterji", "P. L. Bartlett", "M. I. Jordan"),
        2018,
        "Underdamped Langevin MCMC: A non-asymptotic analysis",
        "Conference on Learning Theory (COLT), PMLR 75, 300–323",
        kind="inproceedings",
        note="Later versions and errata were not consulted.",
    ),
    "bou-rabee": Reference(
        ("N. Bou-Rabee",),
        2026,
        "Provable non-acceleration of standard Strang splittings of kinetic Langevin dynamics",
        arxiv="2608.25279",
        note="Read only through its Lean companion, "
        "github.com/nawafbourabee/strang-nonacceleration-lean.",
        own_label="Bou-Rabee, arXiv:2608.25279",
    ),
    "banerjee-kendall": Reference(
        ("S. Banerjee", "W. S. Kendall"),
        2016,
        "Coupling the Kolmogorov diffusion: maximality and efficiency considerations",
        "Advances in Applied Probability 48(A), 15–35",
    ),
    "biswas-jacob-vanetti": Reference(
        ("N. Biswas", "P. E. Jacob", "P. Vanetti"),
        2019,
        "Estimating convergence of Markov chains with L-lag couplings",
        "Advances in Neural Information Processing Systems 32, 7389–7399",
        kind="inproceedings",
        arxiv="1905.09971",
        note="The bound was read in the authors' code.",
    ),
    "ben-arous-cranston-kendall": Reference(
        ("G. Ben Arous", "M. Cranston", "W. S. Kendall"),
        1995,
        "Coupling constructions for hypoelliptic diffusions: two examples",
        "Stochastic Analysis (Ithaca, NY, 1993), Proc. Sympos. Pure Math. 57, 193–212",
        kind="inproceedings",
        note=_CITED_BY_THE_SUMMARY,
    ),
    "eberle-guillin-zimmer": Reference(
        ("A. Eberle", "A. Guillin", "R. Zimmer"),
        2019,
        "Couplings and quantitative contraction rates for Langevin dynamics",
        "Annals of Probability 47(4), 1982–2010",
        arxiv="1703.01617",
        note=_CITED_BY_THE_SUMMARY,
    ),
    "gjf": Reference(
        ("N. Grønbech-Jensen", "O. Farago"),
        2013,
        "A simple and effective Verlet-type algorithm for simulating Langevin dynamics",
        "Molecular Physics 111(8), 983–991",
        doi="10.1080/00268976.2012.760055",
        note="The definition of the scheme was not read in the source; "
        "its moments are in line with the description in the LAMMPS manual.",
        own_label="Grønbech-Jensen & Farago",
    ),
    "zames": Reference(
        ("G. Zames",),
        1966,
        "On the input-output stability of time-varying nonlinear feedback systems, Part II: "
        "Conditions involving circles in the frequency plane and sector nonlinearities",
        "IEEE Transactions on Automatic Control 11(3)",
        note="Only the abstract was read. The criterion is used in its standard form.",
    ),
    "rudin": _textbook(("W. Rudin",), 1987, "Real and Complex Analysis", "McGraw-Hill"),
    "lindvall": _textbook(("T. Lindvall",), 1992, "Lectures on the Coupling Method", "Wiley"),
    "teschl": _textbook(
        ("G. Teschl",),
        2012,
        "Ordinary Differential Equations and Dynamical Systems",
        "AMS Graduate Studies in Mathematics 140",
    ),
    "sontag": _textbook(
        ("E. D. Sontag",),
        1998,
        "Mathematical Control Theory: Deterministic Finite Dimensional Systems",
        "Springer",
    ),
    "karatzas-shreve": _textbook(
        ("I. Karatzas", "S. E. Shreve"), 1991, "Brownian Motion and Stochastic Calculus", "Springer"
    ),
    "pavliotis": _textbook(
        ("G. A. Pavliotis",), 2014, "Stochastic Processes and Applications", "Springer"
    ),
    "ethier-kurtz": _textbook(
        ("S. N. Ethier", "T. G. Kurtz"),
        1986,
        "Markov Processes: Characterization and Convergence",
        "Wiley",
    ),
    "hormander": Reference(
        ("L. Hörmander",),
        1967,
        "Hypoelliptic second order differential equations",
        "Acta Mathematica 119, 147–171",
        note=_TEXTBOOK,
    ),
    "milstein-tretyakov": _textbook(
        ("G. N. Milstein", "M. V. Tretyakov"),
        2004,
        "Stochastic Numerics for Mathematical Physics",
        "Springer",
    ),
    "billingsley": _textbook(("P. Billingsley",), 1995, "Probability and Measure", "Wiley"),
    "azais-wschebor": _textbook(
        ("J.-M. Azaïs", "M. Wschebor"),
        2009,
        "Level Sets and Extrema of Random Processes and Fields",
        "Wiley",
    ),
}


def prompted_by(place: str) -> Source:
    """The source of a statement that the authors' summary leads to, but does not make."""
    return Source("summary", f"{place} (the statement is ours)")


def source_label(reference: str) -> str:
    """The label of a key of `REFERENCES`; a user's own words stand for themselves.

    >>> source_label("cheng"), source_label("my draft")
    ('Cheng et al. 2018', 'my draft')
    """
    return REFERENCES[reference].label if reference in REFERENCES else reference


def citation_text(reference: str, place: str) -> str:
    return ", ".join(filter(None, (source_label(reference), place)))
