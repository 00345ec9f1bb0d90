import base64
import json
import zlib
from pathlib import Path

import numpy as np
import pytest

import kinverify
from kinverify.model import flows
from kinverify.numeric.arithmetic.enclosures import Enclosure
from kinverify.numeric.parallel import Pool
from kinverify.verify.bounds.certify import branch_and_bound as certifying
from kinverify.verify.bounds.certify import certificates, rechecking
from kinverify.verify.bounds.certify.branch_and_bound import Budget, cover
from tests.verify.bounds.claims import EXAMPLES, GAP, MODEL, SHORT_TIME, bound, evidence, short_time

# All were saved by the first release.
STORED = sorted(Path(__file__).with_name("certificates").iterdir())
VERSION_1 = STORED[0].with_name("short-time.certificate")


def covered(claim, pool=None, most_boxes=np.inf):
    return cover(claim.problems[0], pool or Pool(), Budget(600), most_boxes)


@pytest.mark.extended
def test_three_real_parameters_at_little_slack():
    assert evidence(short_time(1.133, alpha=[0, 1]), certify=True).verdict == "certified"


def test_a_false_claim_is_never_covered():
    result = covered(short_time(1.1191373 * (1 - 1e-6)))
    assert not result.complete and result.witness is not None


@pytest.mark.parametrize(
    "spike",
    [
        "2*exp(-((gamma - 1.2345678)/1e-7)^2)",
        "2/(1 + 1e14*(h - 0.0123)^2 + 1e14*(gamma - 7.7)^2)",
        "max(0, 2 - 2e7*abs(alpha - 0.3141))",
        "2*exp(-9*(n - 777777)^2)",
    ],
)
def test_a_violation_too_narrow_for_the_search_is_found(spike):
    claim = bound(f"{spike} <= 1 + gamma*h*n*1e-12", **MODEL | {"n": [1, 1e6]})
    assert evidence(claim, certify=True).verdict == "refuted"


@pytest.mark.parametrize("claim", ["0*log(abs(x - 0.3141592)) <= 1", "x/(x - 1/3)*(x - 1/3) <= 2"])
def test_one_undefined_point_prevents_a_certificate(claim):
    assert evidence(bound(claim, x=[0.1, 1]), certify=True).verdict == "undecided"


def test_millions_of_steps_are_not_visited_one_by_one():
    ranges = {"gamma": [1, 2], "h": [1e-8, 1e-7], "n": [1, 5e6], "alpha": 0}
    result = covered(bound(SHORT_TIME, constants={"C": 1.3}, **ranges))
    assert result.complete and len(result.decisions) < 5000


@pytest.mark.extended
def test_a_quantity_that_rises_and_falls_with_n():
    ranges = {"gamma": 0.1, "h": 0.01, "n": [1, 1e5], "alpha": 4, "dx": 1, "dv": 0}
    assert covered(bound("w2 <= 1.94", **ranges)).complete
    assert covered(bound("w2 <= 1.92", **ranges)).witness is not None


@pytest.mark.extended
def test_a_bound_that_vanishes_with_the_gap():
    claim = "tv <= C*gap_norm / (sqrt(gamma) * (h*n)^(3/2))"
    ranges = {"gamma": [1, 10], "h": [0.01, 0.1], "n": [1, 100], "alpha": [-1, 1], **GAP}
    claims = (bound(claim, "OBABO", "gamma*h*n <= 1", {"C": C}, **ranges) for C in (2, 1))
    assert [evidence(one, certify=True).verdict for one in claims] == ["certified", "refuted"]


@pytest.mark.extended
def test_one_shot_while_the_position_gap_changes_sign():
    ranges = {"gamma": [0.9, 1], "h": [0.15, 0.2], "n": [1, 30], "alpha": 1, "dx": 1, "dv": 0}
    assert covered(bound("one_shot <= 12*tv", **ranges)).complete
    assert covered(bound("one_shot <= 3*tv", **ranges)).witness is not None


def test_a_root_at_the_edge_of_its_hypothesis():
    claim = bound("sqrt(x^2 - 4*y) <= 1.01*x", assume="x^2 >= 4*y", x=[0.1, 10], y=[0.1, 10])
    assert covered(claim).complete


def test_equality_on_a_boundary_ends_undecided_with_the_open_part():
    found = evidence(
        bound("tv_slope <= 2*tv_slope*x", gamma=1, h=1, n=20, alpha=1, x=[0.5, 3]),
        certify=True,
        budget=600,
    )
    assert found.verdict == "undecided" and "Still open" in found.summary


def test_an_undefined_part_is_never_certified():
    claim = bound("var_x >= 0.9/alpha", gamma=1, h=[0.1, 3], alpha=[0.1, 4])
    found = evidence(claim, certify=True)
    assert found.verdict == "undecided" and "no stationary law" in found.summary


def test_the_budget_ends_the_work(cli):
    outcome = cli("check", EXAMPLES / "short-time.toml", "--certify", "--budget", "1e-6")
    assert outcome.status == 3 and "time budget" in outcome.out


def test_the_tree_is_the_same_on_any_number_of_workers(monkeypatch):
    alone = covered(short_time(1.15))
    monkeypatch.setattr(certifying, "BLOCK", 50)
    assert np.array_equal(alone.decisions, covered(short_time(1.15), Pool(3)).decisions)


def test_a_cover_that_is_resumed_encloses_no_box_twice(monkeypatch):
    whole, seen, close = covered(short_time(1.15)), [], certifying.close
    monkeypatch.setattr(certifying, "close", lambda *job: seen.append(len(job[1])) or close(*job))
    part = covered(short_time(1.15), most_boxes=40)
    rest = cover(short_time(1.15).problems[0], Pool(), Budget(600), earlier=part)
    assert not part.complete and np.array_equal(rest.decisions, whole.decisions)
    assert sum(seen) == len(whole.decisions)


def test_a_long_argument_does_not_hold_up_a_few_boxes():
    claim = bound("alpha*var_x <= 1.5", "SES", gamma=[1, 2], h=[0.01, 0.5], alpha=[0.1, 1])
    assert "boxes" in evidence(claim, certify=True, budget=600).summary


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "short.certificate"
    assert evidence(short_time(1.5), certificate=path).verdict == "certified"
    return path


def test_a_certificate_is_rechecked(cli, saved):
    for path in (saved, VERSION_1):
        outcome = cli("check", "--recheck", path, "--json")
        assert (outcome.status, outcome.json["claims"][0]["verdict"]) == (0, "certified")


def with_tree(document, change):
    tree = zlib.decompress(base64.b64decode(document["trees"][0]))
    document["trees"] = [base64.b64encode(zlib.compress(change(tree))).decode()]


@pytest.mark.parametrize(
    "tamper",
    [
        lambda document: document["claim"]["constants"].update(C="1.1"),
        lambda document: document["claim"].update(assume=[]),
        lambda document: document["claim"].update(assume=["h > 5"]),
        lambda document: with_tree(document, lambda tree: b"\xff"),
        lambda document: with_tree(document, lambda tree: tree[:-1]),
        lambda document: with_tree(document, lambda tree: tree + b"\xff"),
        lambda document: with_tree(document, lambda tree: b"\x07" + tree[1:]),
    ],
)
def test_a_certificate_that_was_changed_is_not_valid(saved, tamper):
    assert rechecked(saved, tamper).verdict == "undecided"


@pytest.mark.parametrize("text", ["", "[]", "[" * 100_000, '{"format": "kinverify certificate"}'])
def test_another_file_is_neither_rechecked_nor_overwritten(cli, tmp_path, text):
    path = tmp_path / "notes.json"
    path.write_text(text)
    assert cli("check", "--recheck", path).is_refusal("not a certificate")
    assert cli("check", EXAMPLES / "short-time.toml", "--certificate", path).is_refusal("overwrite")
    assert path.read_text() == text


def rechecked(path, tamper):
    document = json.loads(path.read_text())
    tamper(document)
    path.write_text(json.dumps(document))
    return kinverify.check(recheck=path).claims[0]


@pytest.mark.parametrize("limit", ["MAX_OPEN_BOXES", "MAX_LEVELS"])
def test_a_tree_past_the_limits_is_not_rebuilt(saved, monkeypatch, limit):
    monkeypatch.setattr(rechecking, limit, 3)
    assert "wider or deeper" in kinverify.check(recheck=saved).claims[0].evidence.summary


def test_a_tree_that_lost_its_checksum_is_refused(saved):
    with pytest.raises(kinverify.InputError, match="damaged"):
        rechecked(saved, lambda document: document.update(trees=[document["trees"][0][:-4]]))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_trees_close_in_arb_with_no_enclosure_in_floats(path, monkeypatch):
    monkeypatch.setattr(Enclosure, "__init__", None)
    assert kinverify.check(recheck=path, workers=1).claims[0].verdict == "certified"


def test_a_recheck_does_not_believe_faulty_float_enclosures(tmp_path, monkeypatch):
    path = tmp_path / "false.certificate"
    claim = bound("tv_slope <= 1 + 1e-9*x", gamma=1, h=0.1, n=[9, 10], alpha=0, x=[1, 2])
    monkeypatch.setattr(certifying, "close", lambda _, boxes: (boxes[:, 0, 0] > 0, boxes[:, 0]))
    entries = {"claim": claim.claim, "scheme": "OBABO", "ranges": claim.ranges}
    certificates.save(path, entries, [covered(claim).decisions])
    assert "not confirmed" in kinverify.check(recheck=path).claims[0].evidence.summary


@pytest.mark.parametrize(
    "assume", [["h > 0.05", "h < 0.01"], ["h < 0.05", "h > 0.05"], ["h != h"], ["n*n == 2"]]
)
def test_hypotheses_that_nothing_meets_are_not_certified(saved, assume):
    def emptied(document):
        document["claim"].update(assume=assume, claim=["h <= 1 + gamma + n"])

    found = rechecked(saved, emptied)
    assert found.verdict == "undecided" and "satisfies its hypotheses" in found.evidence.summary


@pytest.fixture(scope="module")
def theorem_text(tmp_path_factory):
    path = tmp_path_factory.mktemp("theorem") / "obabo.certificate"
    assert evidence(EXAMPLES / "contraction-obabo.toml", certificate=path).verdict == "proved"
    return path.read_text()


@pytest.fixture
def theorem(theorem_text, tmp_path):
    path = tmp_path / "obabo.certificate"
    path.write_text(theorem_text)
    return path


def test_an_argument_for_all_parameters_is_saved_and_rechecked(theorem):
    found = kinverify.check(recheck=theorem).claims[0].evidence
    assert json.loads(theorem.read_text())["version"] == 2
    assert found.verdict == "certified" and "every dimension" in found.scope and found.proof.steps


@pytest.mark.parametrize(
    "tamper",
    [
        lambda document: document["claim"].update(assume=["h < 3*(1 - eta)/sqrt(M)"]),
        lambda document: document["claim"]["potential"].update(hessian=["m/5", "M"]),
        lambda document: document["claim"]["assume"].append("h^2*M > 1"),
        lambda document: document["trees"][0].update(arguments=["trust me"]),
        lambda document: document["trees"][0].update(arguments=[]),
        lambda document: document.update(trees=[base64.b64encode(zlib.compress(b"\xff")).decode()]),
    ],
)
def test_an_argument_that_was_changed_is_not_valid(theorem, tamper):
    assert rechecked(theorem, tamper).verdict == "undecided"


def test_a_box_does_not_stand_for_an_unbounded_range(saved):
    def unbounded(document):
        document["claim"].update(claim=["h <= 1e200"], assume=[], ranges={"h": "[1, inf)"})
        with_tree(document, lambda tree: b"\xff")

    assert "no boxes can cover" in rechecked(saved, unbounded).evidence.summary


def own_scheme(name, weight=1):
    def damp(gamma, t, arithmetic):
        z = weight * gamma * t
        return flows.Stage(v_from_v=1 / (1 + z), var_v=2 * z / (1 + z) ** 2)

    return kinverify.Scheme(name, (flows.Flow("I", "friction", damp), flows.KICK, flows.DRIFT))


@pytest.mark.parametrize("name", ["mine", "OBABO"])
@pytest.mark.parametrize("claim", ["spectral_radius < 1", "tv_slope <= 20"])
def test_a_scheme_of_ones_own_is_rechecked_only_with_that_scheme(cli, tmp_path, name, claim):
    path, ranges = tmp_path / "own.certificate", {"gamma": [1, 2], "h": [0.4, 0.5], "n": [2, 3]}
    assert evidence(
        bound(claim, own_scheme(name), alpha=1, **ranges), certificate=path
    ).verdict.holds
    assert json.loads(path.read_text())["version"] == 3
    assert kinverify.check(recheck=path, scheme=own_scheme(name)).claims[0].verdict == "certified"
    assert cli("check", "--recheck", path).is_refusal("built in Python")
    for other in (own_scheme(name, weight=2), "OBABO"):
        with pytest.raises(kinverify.InputError, match="flows differ"):
            kinverify.check(recheck=path, scheme=other)


def test_a_scheme_that_a_certificate_is_not_about_is_refused():
    with pytest.raises(kinverify.InputError, match="no use for the scheme mine"):
        kinverify.check(recheck=VERSION_1, scheme=own_scheme("mine"))
