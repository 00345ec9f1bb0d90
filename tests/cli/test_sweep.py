import csv
import shutil
import signal
import subprocess
import sys
import time
from fractions import Fraction
from functools import partial
from itertools import product
from pathlib import Path

import pytest
from filelock import FileLock

import kinverify
from kinverify.model.axes import read_axis
from kinverify.model.flows import DRIFT, KICK, Flow, Stage
from kinverify.model.schemes import read_scheme
from kinverify.verify.sweep.exact_values import ExactCells

DATA = Path(__file__).parents[1] / "data"
KILLED = 1 if sys.platform == "win32" else -9
GRID = {"gamma": "1,2", "h": "0.1", "n": "1:100:3:log", "alpha": "1", "gap": "1,0", "workers": "1"}
CLAIM = """
title = "=1+1"
scheme = "OBABO"
claim = "var_x * alpha <= C"
[constants]
C = 2
[ranges]
gamma = [0.5, 2]
h = [0.1, 1.9]
alpha = 1
"""


def options(**changes):
    chosen = {name: value for name, value in (GRID | changes).items() if value is not None}
    return [f"--{name}={value}" for name, value in chosen.items()]


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_row_is_what_exact_gives(cli):
    assert cli("sweep", "exact", *options(out="a.csv")).status == 0
    table = rows("a.csv")
    assert [(row["gamma"], row["n"]) for row in table] == [
        (gamma, n) for gamma in "12" for n in ("1", "10", "100")
    ]
    for row in table:
        exact = kinverify.exact(gamma=row["gamma"], h="0.1", n=row["n"], alpha=1, gap="1,0")
        assert float(row["one_shot"]) == pytest.approx(float(exact.one_shot), rel=1e-14)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("lost_bytes", [0, 1, 5, 40, 100])
def test_a_file_cut_anywhere_resumes_to_the_same_bytes(lost_bytes, monkeypatch):
    monkeypatch.setattr("kinverify.reports.sweep.SweepPlot.save", lambda *arguments: False)
    kinverify.sweep("tv", out="a.csv", **GRID)
    whole = Path("a.csv").read_bytes()
    cut = whole[: len(whole) - lost_bytes]
    Path("a.csv").write_bytes(cut)
    result = kinverify.sweep("TV", out="a.csv", **GRID | {"gap": [1.0, 0], "gamma": [1, 2]})
    assert Path("a.csv").read_bytes() == whole
    assert result.resumed == cut.count(b"\n") - 1


def test_a_sweep_saved_in_format_1_resumes_even_after_an_editor_saved_it(cli):
    shutil.copy(DATA / "sweep-1.csv.sweep.json", ".")
    saved = (DATA / "sweep-1.csv").read_text()
    Path("sweep-1.csv").write_text(saved, encoding="utf-8-sig", newline="\r\n")
    outcome = cli("sweep", "tv", *options(out="sweep-1.csv"), "--json")
    assert (outcome.status, outcome.json["resumed"]) == (0, 4)
    assert [row["point"] for row in rows("sweep-1.csv")] == list("012345")


@pytest.mark.parametrize("change", [{"h": "0.2"}, {"gap": "0,1"}, {"digits": 5}, {"n": "1,10"}])
def test_other_parameters_are_refused_and_nothing_is_lost(cli, change):
    for name in ("sweep-1.csv", "sweep-1.csv.sweep.json"):
        shutil.copy(DATA / name, ".")
    assert cli("sweep", "tv", *options(out="sweep-1.csv", **change)).is_refusal(*change)
    assert Path("sweep-1.csv").read_bytes() == (DATA / "sweep-1.csv").read_bytes()


@pytest.mark.parametrize("blank", ["", "   ", "\t", "\xa0"])
def test_a_blank_line_in_a_table_is_no_row(cli, blank):
    shutil.copy(DATA / "sweep-1.csv.sweep.json", ".")
    header, *saved = (DATA / "sweep-1.csv").read_text().splitlines()
    Path("sweep-1.csv").write_text("\n".join([header, blank, *saved, blank, ""]), "utf-8")
    outcome = cli("sweep", "tv", *options(out="sweep-1.csv"), "--json")
    assert (outcome.status, outcome.json["resumed"], outcome.json["incomplete"]) == (0, 4, 0)


def test_a_repeated_row_is_noticed(cli):
    shutil.copy(DATA / "sweep-1.csv.sweep.json", ".")
    saved = (DATA / "sweep-1.csv").read_text()
    Path("sweep-1.csv").write_text(saved + saved.splitlines(keepends=True)[-1])
    assert cli("sweep", "tv", *options(out="sweep-1.csv")).is_refusal("line 6")


@pytest.mark.parametrize("name", ["a.csv", "a.png"])
def test_files_that_are_not_ours_stay(cli, name):
    Path(name).write_text("mine")
    assert cli("sweep", "tv", *options(out="a.csv")).is_refusal(name)
    assert Path(name).read_text() == "mine"


def test_two_sweeps_cannot_share_a_file(cli):
    with FileLock("a.csv.sweep.lock"):
        assert cli("sweep", "tv", *options(out="a.csv")).is_refusal("in use")


def test_a_failing_point_is_recorded_and_the_rest_go_on(cli):
    # At gamma = 1 the eigenvalues are complex, so there is no fast direction.
    assert cli("sweep", "tv", *options(out="a.csv", gamma="1,3", gap="fast")).status == 3
    assert [bool(row["error"]) for row in rows("a.csv")] == [True] * 3 + [False] * 3
    assert all(float(row["tv"]) > 0 for row in rows("a.csv")[3:])


def test_simulated_points_can_be_rerun_from_their_seeds():
    result = kinverify.sweep(
        "simulate", out="a.csv", coupling="One-Shot", pairs=500, plot="a.svg", **GRID
    )
    last = list(result.rows())[-1]
    again = kinverify.simulate(
        coupling="one-shot", pairs=500, seed=last["seed"], **GRID | {"gamma": 2, "n": 100}
    )
    assert float(last["not_met"]) == again.not_met
    assert len({row["seed"] for row in result.rows()}) == 6


def test_a_formula_of_quantities_makes_a_map():
    result = kinverify.sweep(
        "alpha * var_x", out="a.csv", gamma=1, h="0.1:1.2:12", alpha="1:2:11", workers=1
    )
    for row in result.rows():
        expected = 1 / (1 - float(row["alpha"]) * float(row["h"]) ** 2 / 4)
        assert float(row["value"]) == pytest.approx(expected, rel=1e-13)
    assert result.plot.exists()


def test_a_claim_gets_a_verdict_at_each_point_and_an_edited_one_is_not_resumed(cli):
    Path("c.toml").write_text(CLAIM)
    arguments = ["sweep", "c.toml", "--gamma=1", "--h=1,1.4,1.5", "--out=a.csv", "--workers=1"]
    assert cli(*arguments).status == 1
    assert [row["verdict"] == "refuted" for row in rows("a.csv")] == [False, False, True]
    ratios = [float(row["worst_ratio"]) for row in rows("a.csv")]
    assert ratios == pytest.approx([0.5 / (1 - h * h / 4) for h in (1, 1.4, 1.5)], rel=1e-6)
    for old, new in (("C = 2", "C = 3"), ("alpha = 1", "alpha = 0.5"), ("OBABO", "BAOAB")):
        Path("c.toml").write_text(CLAIM.replace(old, new))
        assert cli(*arguments).is_refusal("target")


def test_points_outside_the_hypotheses_are_blank_and_no_failure(cli):
    Path("c.toml").write_text(CLAIM.replace("[constants]", 'assume = "h < gamma"\n[constants]'))
    outcome = cli("sweep", "c.toml", "--gamma=1", "--h=0.5,1.5,3", "--out=a.csv", "--json")
    assert (outcome.status, outcome.json["outside"], outcome.json["incomplete"]) == (0, 2, 0)
    assert [list(row.values())[3:] for row in rows("a.csv")][1:] == [[""] * 6] * 2
    assert Path("a.png").exists()
    assert cli("sweep", "c.toml", "--gamma=1", "--h=1.5,1.6", "--out=b.csv").is_refusal("hypothes")


@pytest.mark.parametrize(
    ("what", "change", "cause"),
    [
        ("tv", {"h": "0,1"}, "--h must be positive"),
        ("tv", {"h": "1:0.1:5"}, "reversed"),
        ("tv", {"h": "0.1:1"}, "LOW:HIGH:COUNT"),
        ("tv", {"alpha": "0:1:5:log"}, "--alpha must be positive"),
        ("tv", {"n": "1.5"}, "--n"),
        ("tv", {"gap": None}, "--gap is needed"),
        ("tv", {"gap": "1,2,3"}, "--gap"),
        ("tv", {"pairs": 5}, "--pairs does not apply"),
        ("tv", {"h": "1:2:1e9"}, "limit"),
        ("tv", {"h": "1:2:4000", "gamma": "1:2:4000"}, "limit"),
        ("tv", {"over": "h=1"}, "second time"),
        ("tv_slop", {}, "did you mean"),
        ("core", {}, "one claim"),
    ],
)
def test_bad_input_leaves_nothing_behind(cli, what, change, cause):
    assert cli("sweep", what, *options(out="a.csv", **change)).is_refusal(cause)
    assert not list(Path().iterdir())


def test_a_narrow_range_keeps_all_its_points():
    assert len(read_axis("1:1.000000000001:7", "h")) == 7
    assert read_axis("-1:1:5", "alpha") == tuple(Fraction(k, 2) for k in range(-2, 3))


@pytest.mark.extended
@pytest.mark.parametrize("by_keyboard", [True, False])
def test_an_interrupted_sweep_loses_and_repeats_nothing(by_keyboard, cli):
    if by_keyboard and sys.platform == "win32":
        pytest.skip("Windows sends Ctrl-C to the whole console")
    command = [sys.executable, "-m", "kinverify", "sweep", "exact", *options(n="1:250:250")]
    kinverify.sweep("exact", out="whole.csv", **GRID | {"n": "1:250:250", "workers": 2})
    # A background job ignores Ctrl-C, and its children would inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL) if by_keyboard else None
    with subprocess.Popen(
        [*command, "--out=a.csv"], stderr=subprocess.PIPE, preexec_fn=heed
    ) as process:
        while process.poll() is None and not (Path("a.csv").exists() and len(rows("a.csv")) > 20):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT) if by_keyboard else process.kill()
        # The pipe closes only once every worker has gone too.
        assert process.stderr.read() == b""
    assert process.returncode == (130 if by_keyboard else KILLED)
    assert len(rows("a.csv")) < 500
    assert cli(*command[3:], "--out=a.csv").status == 0
    assert Path("a.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.parametrize("name", ["BAOAB", "my $own^$"])
def test_an_own_scheme_is_not_taken_for_its_name(name):
    own = kinverify.Scheme(name, read_scheme("OBABO").flows)
    grid = {"gamma": 1, "h": [1, 0.5], "alpha": 1, "workers": 1, "digits": 4, "out": "a.csv"}
    table = kinverify.sweep("var_x", scheme=[own, "BAOBA"], **grid).rows()
    assert [next(table)[column] for column in ("value", "scheme")] == ["1.333", name]
    with pytest.raises(kinverify.InputError, match="holds a sweep with another"):
        kinverify.sweep("var_x", scheme=["BAOAB", "BAOBA"], **grid)
    with pytest.raises(kinverify.InputError, match="two schemes the one name"):
        kinverify.sweep("var_x", scheme=[own, kinverify.Scheme(name, (DRIFT,))], **grid)


def test_an_own_scheme_resumes_only_while_its_formulas_stay_the_same():
    heat = [2]

    def damp(gamma, t, arithmetic):
        return Stage(v_from_v=1 / (1 + gamma * t), var_v=heat[0] * gamma * t)

    own = kinverify.Scheme("IBA", (Flow("I", "implicit friction", damp), KICK, DRIFT))
    # Stored tables hold this.
    assert own.fingerprint.startswith("4b8cd2c5851c7477")
    grid = GRID | {"scheme": own, "out": "a.csv", "n": "2:100:40", "workers": 2}
    row = list(kinverify.sweep("tv", **grid).rows())[-1]
    truth = kinverify.exact(scheme=own, gamma=2, h=0.1, n=100, alpha=1, gap="1,0", digits=15)
    assert row["tv"] == truth.values["tv"].text
    assert kinverify.sweep("tv", **grid).resumed == 80
    heat[0] = 3
    with pytest.raises(kinverify.InputError, match="another definition of IBA"):
        kinverify.sweep("tv", **grid)
    assert list(kinverify.sweep("tv", **grid | {"out": "b.csv"}).rows())[-1]["tv"] != row["tv"]


@pytest.mark.parametrize(
    "fixed",
    [
        *({"scheme": name, "gap": "1,-2"} for name in ("OBABO", "BAOAB", "exact", "BBK", "UBU")),
        {"scheme": "LM", "gap": "1,2", "gamma": None},
        {"scheme": "SES", "gap": "1,0,0,3", "hessian": "2,1;1,3", "alpha": None},
    ],
    ids=lambda fixed: fixed["scheme"],
)
def test_points_taken_together_have_the_digits_of_each_alone(fixed):
    axes = {"gamma": "1e-3 2 3", "h": "1e-7 1/3 2", "n": "1 2 77 1e9", "alpha": "-1 0 1 2"}
    axes = {name: values.split() for name, values in axes.items() if name not in fixed}
    given = {name: value for name, value in fixed.items() if value}
    points = [dict(zip(axes, values, strict=True), **given) for values in product(*axes.values())]
    cells = ExactCells(("energy",), 15)
    found = [pair for pair in zip(cells.together(points), points, strict=True) if pair[0]]
    assert len(found) > len(points) / 2
    assert all(row["energy"] == cells.at(0, point)["energy"] for row, point in found)
