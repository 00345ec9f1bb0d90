"""The report on the whole catalogue compiles, alone and inside a paper."""

import re
from dataclasses import replace

import pytest

import kinverify
from kinverify.reports.figures.api import FIGURES
from kinverify.reports.latex import api
from kinverify.reports.latex.bibliography import cited_keys
from kinverify.verify import checking
from tests.reports.typesetting import compiled, pages, paper
from tests.verify.catalogue.test_verdicts import evidence_of

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    """With the evidence that the tests of verdicts gathered, unless a constant is sharpened."""
    gather = checking._gather

    def gather_once(claim, effort):
        if set(effort.sharpen) & set(claim.constants):
            return gather(claim, effort)
        return gather(replace(claim, evidence=lambda _: evidence_of(claim.name)), effort)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checking, "_gather", gather_once)
        return kinverify.report(out=tmp_path_factory.mktemp("catalogue"), workers=1)


def test_the_catalogue_compiles_with_its_summary_on_one_page(catalogue):
    first, second, *_ = pages(compiled(catalogue.tex.parent))
    assert second.startswith("Contents")
    assert all(checked.name in first for checked in catalogue.checked)
    assert {path.stem for path in catalogue.files if path.suffix == ".csv"} == {
        name for name, subject in FIGURES.items() if subject.claims
    }


@pytest.mark.parametrize("document_class", ["{article}", "{amsart}", "[preprint]{revtex4-2}"])
def test_fragments_go_into_a_plain_paper(catalogue, document_class):
    assert paper(catalogue.tex.parent, document_class) == []


def test_the_catalogue_fits_two_columns(catalogue, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "drawings", lambda *arguments, **options: ())
    monkeypatch.setattr(api, "check", lambda *claims, **options: catalogue.checked)
    kinverify.report(out=tmp_path, columns=2)
    assert paper(tmp_path, "[twocolumn]{article}") == []
    assert paper(tmp_path, "[reprint]{revtex4-2}", hide_checks=True) == []


def test_the_catalogue_gives_the_sharp_constant_of_theorem_3_2(catalogue):
    witnessed = catalogue.checked["theorem-3.2-lipschitz"].evidence.sharp["C"].witnessed
    assert float(witnessed) == pytest.approx(1 / 4, abs=1e-3)
    assert witnessed in (catalogue.tex.parent / "constants.tex").read_text()


def test_a_fragment_refers_to_nothing_outside_itself(catalogue):
    for path in (catalogue.tex.parent / "sections").iterdir():
        text = path.read_text()
        wanted = set(re.findall(r"\\(?:ref|eqref|pageref)\{(.*?)\}", text))
        assert wanted <= set(re.findall(r"\\label\{(.*?)\}", text))
        for key in cited_keys(text, "kv"):
            assert f"{{kv:{key}," in (catalogue.tex.parent / "references.bib").read_text()
