"""The manual against the code."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer
from tests.reference import GENERATED, MODELS, REGISTRY, refreshed

from benchreport.cli.app import make_app
from benchreport.experiment.loader import load_experiment

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(block, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, block in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL))
    if "[project" not in block
]
# What a part of an experiment needs around it.
REST = {
    "title": "title = 't'\nrunner = 'sysbench-oltp'\n",
    "defaults": "[defaults.server]\nengine = 'postgres'\n",
    "variant": "[[variant]]\nname = 'a'\n",
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_example_is_a_valid_experiment(tmp_path, example):
    keys = tomllib.loads(example)
    if "title" not in keys:
        example = (
            REST["title"]
            + example
            + REST["defaults"]
            + REST["variant"] * (not {"variant", "matrix"} & set(keys))
        )
    elif "build" in keys.get("defaults", {}) and not {"variant", "matrix"} & set(keys):
        example += REST["variant"]  # as `bisect` would
    for script in re.findall(r"\w+\.(?:lua|sql)", example):
        (tmp_path / script).touch()
    (tmp_path / "e.toml").write_text(example)
    assert load_experiment(str(tmp_path / "e.toml"), REGISTRY).variants


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_from_the_code_are_current(page):
    assert page.read_text() == refreshed(page.read_text()), "Run `python -m tests.reference`."


def test_every_plugin_has_its_table():
    assert set(MODELS) <= {found[2] for page in PAGES for found in GENERATED.finditer(page.read_text())}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_line_is_one_that_benchreport_takes(page):
    group = typer.main.get_command(make_app())
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    for line in re.findall(r"^benchreport ([^&>\n]*)", blocks, re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        assert group.commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
