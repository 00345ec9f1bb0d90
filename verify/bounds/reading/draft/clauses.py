"""Which clauses of a display are claimed, and which say where the claim holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NoReturn

from kinverify.model.formulas import ZERO, Comparison, Formula, Name, Number, names_in
from kinverify.model.parsing import refuse_oversized
from kinverify.verify.bounds.reading.draft.grammar import Grammar
from kinverify.verify.bounds.reading.draft.marks import WIDE_SPACE, written
from kinverify.verify.bounds.reading.draft.rows import Statement
from kinverify.verify.bounds.reading.draft.stream import refuse
from kinverify.verify.bounds.reading.draft.symbols import SymbolTable

_CONDITIONAL = ("for", "where")


@dataclass(frozen=True)
class Clause:
    statement: Statement
    links: tuple[Comparison, ...]
    # Whether it speaks of a quantity, and not of parameters alone.
    has_result: bool

    @property
    def is_range(self) -> bool:
        return all({type(link.left), type(link.right)} == {Name, Number} for link in self.links)


def _ambiguous(statement: Statement, readings: str, advice: str) -> NoReturn:
    text = written(statement.marks)
    refuse(statement.marks[0].place, f"{text} has two readings, {readings}; {advice}")


def _refuse_role(clause: Clause) -> NoReturn:
    advice = "put the claims first, joined by \\text{and}, and the conditions after \\text{for}"
    _ambiguous(clause.statement, "as a condition and as a further claim", advice)


def read_clauses(statements: Sequence[Statement], symbols: SymbolTable, place: str) -> list[Clause]:
    clauses: list[Clause] = []
    listed: list[Formula] = []
    for statement in statements:
        if statement.word or statement.starts_row:
            listed = []
        if statement.marks in symbols.names and (listed or statement.word == "for"):
            listed.append(Name(symbols.names[statement.marks][0]))
            clauses.append(Clause(statement, (), has_result=False))
            continue
        links = Grammar(statement.marks, symbols, place).comparisons()
        sides = [side for link in links for side in (link.left, link.right)]
        for side in sides:
            refuse_oversized(side, f"{place}: the formula")
        has_result = any(names_in(side).intersection(symbols.vocabulary.results) for side in sides)
        clause = Clause(statement, tuple(links), has_result)
        if not has_result and not statement.word and statement.marks[0].space < WIDE_SPACE:
            shared = _shared_links(clause, listed, clauses[-1].links if clauses else ())
            clause = Clause(statement, (*shared, *links), has_result)
        clauses.append(clause)
        listed = []
    return clauses


def _shared_links(
    clause: Clause, listed: Sequence[Formula], before: Sequence[Comparison]
) -> Iterator[Comparison]:
    """A comma may join names that share a bound, as in `h, L > 0` and `0 < h, L < 1`."""
    advice = "give each name its own bounds"
    links = clause.links
    if listed and any(isinstance(side, Name) for one in links for side in (one.left, one.right)):
        if links[1:] or links[0].right != ZERO:
            _ambiguous(clause.statement, "for one name and for all that are listed", advice)
        yield from (Comparison(name, links[0].relation, ZERO) for name in listed)
    elif len(before) == len(links) == 1 and not clause.statement.starts_row:
        first, second = before[0], links[0]
        kinds = (type(first.left), type(first.right), type(second.left))
        if kinds == (Number, Name, Name) and first.relation[0] == second.relation[0]:
            _ambiguous(clause.statement, "alone and as the end of one chain", advice)


def assumed(clauses: Sequence[Clause]) -> list[Clause]:
    """A hypothesis is all of its clauses, so none may hold only under another."""
    for clause in clauses:
        if clause.links and clause.statement.word in ("for", "then"):
            readings = "as part of an implication and as a further hypothesis"
            _ambiguous(clause.statement, readings, "join hypotheses by \\text{and}")
    return list(clauses)


def claims_and_conditions(clauses: Sequence[Clause]) -> tuple[list[Clause], list[Clause]]:
    start = _first_claim(clauses)
    claims: list[Clause] = []
    trailing: list[Clause] = []
    for clause in clauses[start:]:
        if not claims:
            claims.append(clause)
        elif _is_condition(clause, claims, follows_condition=bool(trailing)):
            trailing.append(clause)
        elif any(one.links for one in trailing):
            # To pool the conditions of two claims would weaken both.
            readings = "under the conditions before it and free of them"
            _ambiguous(clause.statement, readings, "give each claim a label of its own")
        else:
            claims.append(clause)
            trailing = []
    return claims, [*clauses[:start], *trailing]


def _first_claim(clauses: Sequence[Clause]) -> int:
    """Conditions may come first, after "for all" or before "then"."""
    words = [clause.statement.word for clause in clauses]
    if "then" in words:
        start = words.index("then")
    elif words and words[0] in _CONDITIONAL:
        bare = [index for index, word in enumerate(words) if not word]
        with_result = (index for index in bare if clauses[index].has_result)
        start = next(with_result, bare[-1] if bare else len(clauses))
        for index in bare:
            if index < start and not clauses[index].is_range:
                _refuse_role(clauses[index])
    else:
        return 0
    for clause in clauses[1:start]:
        if clause.statement.starts_row:
            _refuse_role(clause)
    return start


def _is_condition(clause: Clause, claims: Sequence[Clause], *, follows_condition: bool) -> bool:
    """After a bare comma, `n >= 2` says where the claim holds, and `tv <= 1` claims more."""
    word, starts_row = clause.statement.word, clause.statement.starts_row
    claims_result = any(claim.has_result for claim in claims)
    if word in _CONDITIONAL:
        return True
    if word == "then" or (clause.has_result and not (claims_result or word or starts_row)):
        _refuse_role(claims[-1])
    if clause.has_result:
        return False
    if follows_condition and not starts_row:
        return True
    if word == "and":
        return False
    is_range = clause.is_range and not starts_row
    if not (is_range or starts_row or claims_result):
        _refuse_role(clause)
    return is_range or claims_result or not clause.links
