"""Validating the entries of a claim file, or of a `Bound`, and building its problems."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from kinverify.model.errors import InputError
from kinverify.model.formulas import (
    FUNCTIONS,
    Comparison,
    Formula,
    Name,
    Number,
    Override,
    walk,
)
from kinverify.model.numbers import read_choice
from kinverify.model.parsing import parse_comparisons
from kinverify.model.schemes import Scheme, read_linear_scheme, read_scheme
from kinverify.model.tokens import tokenize
from kinverify.numeric.quantities.table import QUANTITIES
from kinverify.verify.bounds import vocabulary as limits
from kinverify.verify.bounds.problem import (
    PotentialClass,
    Problem,
    Span,
    StartLaw,
    ascending,
    balanced,
    quantity_of,
    sides,
)
from kinverify.verify.bounds.reading.consistency import check_problem, ordered_spans
from kinverify.verify.bounds.reading.errors import Key, entry
from kinverify.verify.bounds.reading.model_tables import (
    read_hessian,
    read_keys,
    read_start,
)
from kinverify.verify.bounds.reading.spans import read_formula, read_span
from kinverify.verify.bounds.vocabulary import PARAMETERS

CALLED = (*QUANTITIES, "order")
# Later quantities give way to a claim's own names, so that no stored claim changes its meaning.
_RESERVED = {
    *("tv", "one_shot", "energy", "kl", "w2", "gap_norm", "tv_slope", "tv_slope_lipschitz"),
    *("spectral_radius", "var_x", "var_v", "cov_xv", "w2_target", "kl_target", "contraction"),
    *("pi", *FUNCTIONS),
}


def read_texts(value: object) -> tuple[str, ...]:
    texts = tuple(value) if isinstance(value, list | tuple) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise InputError("must be text in quotes, or a list of such texts")
    if len(texts) > limits.MAX_ENTRIES:
        raise InputError(f"has more than the limit of {limits.MAX_ENTRIES} entries")
    return texts


def read_name(text: object) -> str:
    tokens = list(tokenize(str(text)[:200]))
    if len(tokens) != 2 or tokens[0].kind != "name":
        raise InputError("is not a name: use letters, digits and underscores")
    return tokens[0].text


def _table(entries: Mapping[str, Any], key: str, taken: dict[str, Key]) -> dict[str, Any]:
    with entry(key):
        table = entries.get(key, {})
        if not isinstance(table, Mapping):
            raise InputError("must be a table of names and values")
        if len(table) > limits.MAX_ENTRIES:
            raise InputError(f"has more than the limit of {limits.MAX_ENTRIES} entries")
    values = {}
    for typed, value in table.items():
        with entry(key, str(typed)):
            name = read_name(typed)
            if name in _RESERVED:
                raise InputError("is a name that the language has already")
            if name in taken:
                raise InputError(f"is also given as {'.'.join(taken[name])}")
            taken[name], values[name] = (key, str(typed)), value
    return values


def read_problems(entries: Mapping[str, Any]) -> tuple[Problem, ...]:
    """One problem for each scheme."""
    reader = _ClaimReader(entries)
    problem = reader.problem()
    problems = tuple(replace(problem, scheme=scheme) for scheme in reader.schemes(problem))
    for one in problems:
        check_problem(one, reader.keys, reader.formulas)
    return problems


def read_declarations(entries: Mapping[str, Any]) -> Problem:
    """A problem that claims nothing, but has the names that a formula may use."""
    return _ClaimReader({**entries, "claim": "0 <= 0", "assume": ()}).problem()


class _ClaimReader:
    """Reads the entries in turn, and remembers where each name and formula stands."""

    def __init__(self, entries: Mapping[str, Any]) -> None:
        self.entries = entries
        self.keys: dict[str, Key] = {}
        self.formulas: list[tuple[Key, Formula]] = []
        self.operations = 0

    def keep(self, key: Key, *formulas: Formula) -> None:
        self.formulas += ((key, formula) for formula in formulas)
        for node in (node for formula in formulas for node in walk(formula)):
            self.operations += 1
            if isinstance(node, Override) and node.scheme:
                read_linear_scheme(node.scheme)
        if self.operations > limits.MAX_OPERATIONS:
            most = limits.MAX_OPERATIONS
            raise InputError(f"passes the limit of {most:,} operations in one claim")

    def problem(self) -> Problem:
        tables = {
            key: _table(self.entries, key, self.keys) for key in ("ranges", "constants", "define")
        }
        with entry("potential"):
            model = read_keys(self.entries.get("potential", {}), ("hessian", "class", "dimension"))
        dimension = self.dimension(model.get("dimension"), tables)
        spans: dict[str, Span] = {}
        constants: dict[str, Fraction] = {}
        definitions: dict[str, Formula] = {}
        for key, table in tables.items():
            for name, value in table.items():
                with entry(*self.keys[name]):
                    read = read_span if key == "ranges" else read_formula
                    match read(name, value, whole=name in ("n", dimension)):
                        case Span() as span:
                            spans[name] = span
                            if span.closed_range is None:
                                self.keep(self.keys[name], *span.ends)
                        case Number(number) if key == "constants":
                            constants[name] = number
                        case formula:
                            definitions[name] = formula
                            self.keep(self.keys[name], formula)
        claims, hypotheses = self.chains("claim"), self.chains("assume")
        with entry("claim"):
            if not claims:
                raise InputError('is missing: write one such as claim = "tv <= 1/2"')
        with entry("start"):
            start = read_keys(self.entries.get("start", {}), ("x", "v"))
        problem = Problem(
            read_scheme("exact"),
            _links(claims),
            _links(hypotheses),
            definitions,
            constants,
            spans,
            self.potential(model),
            dimension,
            self.start("x", start),
            self.start("v", start),
            tuple(name for name in tables["constants"] if name in definitions),
            claims,
            hypotheses,
        )
        return replace(problem, spans=ordered_spans(problem, self.keys))

    def dimension(self, value: object, tables: Mapping[str, dict[str, Any]]) -> str | None:
        """The name that counts coordinates. Unless it is given a range, it takes every value."""
        if value is None:
            return None
        with entry("potential", "dimension"):
            is_name = isinstance(value, str) and not value.strip()[:1].isdigit()
            name = read_name(value) if is_name else "dimension"
            if name in _RESERVED or name in PARAMETERS or (name in self.keys and not is_name):
                raise InputError(f"cannot be called {name}, which has another meaning")
        if name not in self.keys:
            self.keys[name] = "potential", "dimension"
            tables["ranges"][name] = "[1, inf)" if is_name else value
        return name

    def chains(self, key: str) -> tuple[tuple[Comparison, ...], ...]:
        with entry(key):
            texts = read_texts(self.entries.get(key, ()))
        chains = []
        for text in texts:
            with entry(key, text):
                chains.append(chain := parse_comparisons(text, key, CALLED))
                if key == "claim" and any(link.relation == "!=" for link in chain):
                    raise InputError("cannot use !=: state which side is the larger")
                self.keep((key, text), *sides(chain))
        return tuple(chains)

    def potential(self, model: Mapping[str, Any]) -> PotentialClass | None:
        with entry("potential", "class"):
            kind = read_choice(model.get("class", "quadratic"), "class", ("any", "quadratic"))
            is_quadratic = kind == "quadratic"
        with entry("potential", "hessian"):
            if "hessian" not in model:
                if is_quadratic and (not model or "alpha" in self.keys):
                    return None
                raise InputError('is missing: write one such as hessian = ["m", "M"]')
            found = read_hessian(model["hessian"], is_quadratic=is_quadratic and "class" in model)
            self.keep(("potential", "hessian"), found.low, found.high)
        names = ("alpha", *("curvature" + "_" * count for count in range(len(self.keys) + 1)))
        return replace(found, curvature=next(name for name in names if name not in self.keys))

    def start(self, name: str, table: Mapping[str, Any]) -> StartLaw:
        if name not in table:
            return StartLaw(Name(f"{name}0"))
        with entry("start", name):
            law = read_start(table[name])
            self.keep(("start", name), law.mean, law.deviation)
        return law

    def schemes(self, problem: Problem) -> list[Scheme]:
        value = self.entries.get("scheme")
        with entry("scheme"):
            if value is None:
                nodes = (node for _, formula in self.formulas for node in walk(formula))
                calls = filter(None, (quantity_of(problem, node) for node in nodes))
                used = {call.quantity for call in calls if call.scheme is None}
                if used := used - set(self.keys) - {"gap_norm"}:
                    example = 'scheme = "OBABO"'
                    raise InputError(f"is missing, and {min(used)} needs one such as {example}")
                return [read_scheme("exact")]
            items = value if isinstance(value, list | tuple) else [value]
            # This only checks the list: a scheme that was built in Python is more than its name.
            read_texts([str(one) if isinstance(one, Scheme) else one for one in items])
            schemes = list(dict.fromkeys(map(read_linear_scheme, items)))
            if not 0 < len(schemes) <= limits.MAX_SCHEMES:
                raise InputError(f"must list from 1 to {limits.MAX_SCHEMES} schemes")
            return schemes


def _links(chains: Iterable[Iterable[Comparison]]) -> tuple[Comparison, ...]:
    return tuple(balanced(ascending(link)) for chain in chains for link in chain)
