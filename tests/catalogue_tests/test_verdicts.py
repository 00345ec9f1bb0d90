"""Every claim gets its expected verdict, and the figures that the findings quote come out.

The false-alarm rate is at most 1e-6 for each claim, and the test checks that.
"""

import shlex
from functools import cache

import pytest
from catalogue_tests.test_wrong_statements import WITHOUT_SIMULATION

from kinverify.numeric.parallel import Pool
from kinverify.verify.catalogue.registry import all_claims
from kinverify.verify.claims import Effort
from kinverify.verify.selection import built_in
from kinverify.verify.verdicts import Verdict

QUICK = {name for name, *_ in WITHOUT_SIMULATION}


def each(claims):
    return [
        pytest.param(claim.name, marks=[] if claim.name in QUICK else [pytest.mark.extended])
        for claim in claims
    ]


@cache
def evidence_of(name):
    return built_in(name).evidence(Effort())


def column(name, header, table=0):
    found = evidence_of(name).tables[table]
    return [row[found.header.index(header)] for row in found.rows]


@pytest.mark.parametrize("name", each(all_claims()))
def test_the_verdict_is_the_expected_one(name):
    evidence = evidence_of(name)
    assert evidence.verdict is built_in(name).expected, evidence.summary
    assert not evidence.in_doubt
    assert (evidence.false_alarm_rate or 0) <= 1e-6
    assert all(len(row) == len(table.header) for table in evidence.tables for row in table.rows)


@pytest.mark.extended
@pytest.mark.parametrize(
    "name", [claim.name for claim in all_claims() if claim.expected is Verdict.REFUTED]
)
def test_the_command_of_a_refutation_runs(name, cli):
    program, *arguments = shlex.split(evidence_of(name).reproduce)
    outcome = cli(*arguments)
    assert program == "kinverify" and outcome.out and not outcome.err
    assert outcome.status in (0, 1)


def test_the_figures_of_an_independent_computation():
    assert column("non-markovian-advantage", "P(not_met)/TV")[:3:2] == ["20.017", "200.00"]
    assert column("step-size-loss-read-for-obabo", "TV")[0] == "1.90531e-5"
    discrete = "discrete-lower-bound-read-for-obabo"
    assert float(column(discrete, "fast eigenvalue")[0]) == pytest.approx(-0.01564, abs=5e-6)
    assert float(column(discrete, "bound's factor")[0]) == pytest.approx(0.0608, abs=5e-5)


@pytest.mark.extended
@pytest.mark.parametrize(
    "name",
    ["one-shot-formula", "rejection-draw-as-printed", "rejection-draw", "non-markovian-meeting"],
)
def test_a_core_claim_shows_three_routes(name):
    assert "core" in built_in(name).groups
    assert {"closed form", "high precision", "simulation"} <= set(
        evidence_of(name).tables[0].header
    )


@pytest.mark.extended
@pytest.mark.parametrize("name", ["one-shot-tail", "non-markovian-tail"])
def test_a_tail_near_1e_12_is_confirmed_to_two_percent(name):
    (exact,), (simulated,) = column(name, "high precision"), column(name, "simulation")
    assert 1e-13 < float(exact) < 1e-11
    assert float(simulated.split(" ± ")[1]) < 0.02 * float(exact)


@pytest.mark.extended
def test_the_seed_changes_the_sample_and_the_workers_do_not():
    gather = built_in("one-shot-formula").evidence
    assert gather(Effort(pool=Pool(2))) == evidence_of("one-shot-formula") != gather(Effort(seed=1))
