"""Every example in the docs and in `--help` runs, as a user would paste it."""

import os
import re
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from kinverify.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Starting workers doubles the cost of a short command, so only these pages, and the examples in
# `--help`, run on all the cores. Other tests show that results do not depend on the workers.
ON_ALL_CORES = ("README.md", "sweeps.md", "certificates.md")
BLOCK = re.compile(r"(<!-- not run -->\n+)?^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def run(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))

    def run_there(command, status=0):
        finished = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert finished.returncode == status, f"{command[-1]}\n{finished.stdout}{finished.stderr}"

    return run_there


@pytest.mark.extended
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_on_a_page(page, run, monkeypatch):
    if page.name not in ON_ALL_CORES:
        monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    blocks = [block[1:] for block in BLOCK.findall(page.read_text("utf-8")) if not block[0]]
    assert {language for language, _ in blocks} <= {"sh", "python", "text", "toml", "latex", "json"}
    for text in (text for language, text in blocks if language == "sh"):
        for line in [text] if "<<" in text else text.replace("\\\n", " ").splitlines():
            stated = re.search(r"# exit (\d+)", line)
            run(["bash", "-ec", line], int(stated[1]) if stated else 0)
    run(
        [sys.executable, "-c", "\n".join(text for language, text in blocks if language == "python")]
    )


@pytest.mark.extended
@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_a_help(command, run):
    run(["bash", "-ec", import_module(f"kinverify.cli.{command}").EXAMPLE])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
