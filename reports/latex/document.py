"""From checked claims, derivations and charts to the files of a report."""

import platform
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import metadata
from itertools import groupby

from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.reports.figures.api import FIGURES, Drawing
from kinverify.reports.latex.bibliography import bibtex, cited_keys
from kinverify.reports.latex.derivation import equation_labels, section_latex
from kinverify.reports.latex.entries import Entry
from kinverify.reports.latex.environments import definitions_for, with_definitions
from kinverify.reports.latex.folder import MAIN
from kinverify.reports.latex.formulas import Printer
from kinverify.reports.latex.naming import Constant, constants_of, macro_names, slugs
from kinverify.reports.latex.notation import Alphabet
from kinverify.reports.latex.notation_files import alphabet_for
from kinverify.reports.latex.prose import names_used, term
from kinverify.reports.latex.templating import render
from kinverify.symbolic.api import Derivation
from kinverify.symbolic.equations import text
from kinverify.verify.bounds.vocabulary import PARAMETERS
from kinverify.verify.claims import CheckedClaim
from kinverify.verify.verdicts import Verdict

_LIBRARIES = ("sympy", "mpmath", "python-flint", "numpy", "scipy", "numba", "matplotlib")


@dataclass(frozen=True)
class Contents:
    claims: tuple[CheckedClaim, ...]
    # How `kinverify check` finds each; None for a Python object.
    arguments: tuple[str | None, ...]
    derivations: tuple[Derivation, ...]
    charts: tuple[Drawing, ...]
    # The command that makes the same report; None if an input was given as a Python object.
    command: str | None
    # The options with which `kinverify check` gathers the same evidence.
    effort: str
    seed: int
    prefix: str
    # The symbols that were asked for, and what they and the claims' own make of ours.
    notation: Mapping[str, str]
    alphabet: Alphabet
    columns: int
    # Whether fragments bring headings of their own.
    headings: bool

    @cached_property
    def schemes(self) -> dict[str, Derivation]:
        names = slugs(derivation.scheme.name for derivation in self.derivations)
        return dict(zip(names, self.derivations, strict=True))

    @cached_property
    def names(self) -> set[str]:
        """Every name that a notation could give a symbol here, and some that are only words."""
        steps = (step for one in self.derivations for part in one.sections for step in part.steps)
        texts = [
            *(" ".join([step.plain_sentence, *map(text, step.equations)]) for step in steps),
            *(" ".join([one.claim.statement, *one.claim.hypotheses]) for one in self.claims),
            *(chart.caption for chart in self.charts),
        ]
        words = {*re.findall(r"\w+", " ".join(texts)), *PARAMETERS, *QUANTITIES, *"xvzU"}
        return words | {word.partition("_")[0] for word in words}

    def entries(self, printer: Printer) -> list[Entry]:
        names = slugs(checked.name for checked in self.claims)
        entries = []
        for checked, slug, argument in zip(self.claims, names, self.arguments, strict=True):
            ours = printer
            if checked.claim.problems:
                ours = replace(printer, alphabet=alphabet_for([checked.claim], self.notation))
            entries.append(Entry(checked, slug, self.prefix, ours, argument))
        return entries


def report_files(contents: Contents) -> dict[str, bytes]:
    """Each file's name and content. The main file holds all the text, so it needs no fragment."""
    wide = Printer(contents.alphabet)
    entries = contents.entries(wide)
    parts = dict(_parts(contents, entries, wide, whole=True))
    narrow = wide if contents.columns == 1 else replace(wide, columns=contents.columns)
    fragments = dict(
        _parts(contents, entries if narrow is wide else contents.entries(narrow), narrow)
    )
    cited = cited_keys("".join([*parts.values(), *fragments.values()]), contents.prefix)
    if cited:
        bibliography = render("bibliography", keys=cited, prefix=contents.prefix)
        parts["bibliography"] = fragments["bibliography"] = bibliography
    main = render(
        "report",
        contents=contents,
        entries=entries,
        prefix=contents.prefix,
        parts=parts,
        definitions=definitions_for("".join(parts.values()), in_preamble=True),
        groups=[(key, list(group)) for key, group in groupby(entries, lambda one: one.section)],
    )
    macros = _macros(contents, entries)
    texts = {
        MAIN: main,
        "preamble.tex": render("preamble"),
        "constants.tex": definitions_for(macros, in_preamble=True) + macros,
        "references.bib": bibtex(cited, contents.prefix),
        **{f"sections/{name}.tex": with_definitions(text) for name, text in fragments.items()},
    }
    figures = {
        f"figures/{chart.name}.{kind}": content
        for chart in contents.charts
        for kind, content in chart.files.items()
    }
    return {name: text.encode("ascii") for name, text in texts.items()} | figures


def _parts(
    contents: Contents, entries: list[Entry], printer: Printer, *, whole: bool = False
) -> Iterator[tuple[str, str]]:
    """Without `whole`, a part refers to nothing outside itself but the works that it cites."""
    prefix = contents.prefix
    part = partial(
        render,
        contents=contents,
        prefix=prefix,
        whole=whole,
        headings=whole or contents.headings,
        entries=entries,
        printer=printer,
    )
    counts = Counter(checked.verdict for checked in contents.claims)
    tally = {verdict: counts[verdict] for verdict in Verdict if counts[verdict]}
    results = None
    if not entries:
        summary = contents.derivations[0].summary
        results = section_latex(summary, f"{prefix}:", printer, {}, f"{prefix}:")
    yield "summary", part("summary", tally=tally, results=results)
    if entries:
        yield "notation", part("notation", glossary=_glossary(entries))
    for entry in entries:
        name = entry.checked.name
        charts = [
            chart
            for chart in contents.charts
            if entry.is_built_in and chart.name in FIGURES and name in FIGURES[chart.name].claims
        ]
        yield (
            f"claim-{entry.slug}",
            part("claim", entry=entry, printer=entry.printer, charts=charts),
        )
    for scheme, derivation in contents.schemes.items():
        label = f"{prefix}:{scheme}:"
        for section in derivation.sections:
            labels = equation_labels(derivation.sections if whole else [section], label)
            steps = section_latex(section, label, printer, labels, f"{prefix}:")
            latex = part("derivation", title=section.title, label=label + section.key, steps=steps)
            yield f"{scheme}-{section.key}", latex
    for chart in contents.charts:
        yield f"figure-{chart.name}", part("figure", chart=chart)
    versions = {
        "kinverify": metadata.version("kinverify"),
        "Python": platform.python_version(),
        **{library: metadata.version(library) for library in _LIBRARIES},
    }
    yield "reproduction", part("reproduction", versions=versions)


def _glossary(entries: list[Entry]) -> dict[str, str]:
    """The quantities of claims that are stated in words. A claim file's theorem defines its own."""
    claims = (entry.checked.claim for entry in entries if entry.theorem is None)
    used = names_used(*(text for claim in claims for text in (claim.statement, *claim.hypotheses)))
    return {
        name + "(a, b, c)" * bool(quantity.arguments): quantity.meaning
        for name, quantity in QUANTITIES.items()
        if name in used
    }


def _macros(contents: Contents, entries: list[Entry]) -> str:
    constants = [
        (constant, entry.printer)
        for entry in entries
        for constant in constants_of(entry.slug, entry.checked)
    ]
    constants += [
        (Constant(f"{derivation.scheme.name} order", str(derivation.order)), Printer())
        for derivation in contents.derivations
        if derivation.order is not None
    ]
    names = macro_names(contents.prefix, (constant.key for constant, _ in constants))
    macros = [
        (name, _in_either_mode(term(constant.value, printer)), constant.remark)
        for name, (constant, printer) in zip(names, constants, strict=True)
    ]
    return render("constants", macros=macros)


def _in_either_mode(latex: str) -> str:
    if formula := re.fullmatch(r"\$([^$]+)\$", latex):
        return rf"\ensuremath{{{formula[1]}}}"
    return rf"\textnormal{{{latex}}}"
