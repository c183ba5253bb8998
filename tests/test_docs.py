"""The manual against the code."""

import re
import tomllib
from pathlib import Path

import pytest

from benchreport.experiment.loader import load_experiment
from benchreport.experiment.schema import TopLevel, VariantKeys
from benchreport.registry import load_registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REGISTRY = load_registry()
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
    for script in re.findall(r"\w+\.lua", example):
        (tmp_path / script).touch()
    (tmp_path / "e.toml").write_text(example)
    assert load_experiment(str(tmp_path / "e.toml"), REGISTRY).variants


@pytest.mark.parametrize(
    ("page", "model"),
    [
        ("experiments", TopLevel),
        ("experiments", VariantKeys),
        ("hosts", REGISTRY.hosts["ssh"].options_model),
        ("hosts", REGISTRY.hosts["slurm"].options_model),
        ("oltp", REGISTRY.runners["sysbench-oltp"].options_model),
        ("command", REGISTRY.runners["command"].options_model),
        ("servers", REGISTRY.servers["postgres"].options_model),
        ("treatments", REGISTRY.treatments["malloc"].options_model),
        ("treatments", REGISTRY.treatments["build"].options_model),
    ],
)
def test_every_option_has_a_row(page, model):
    first_cells = re.findall(r"^\| ([^|]*) \|", (ROOT / f"docs/{page}.md").read_text(), re.MULTILINE)
    assert set(model.model_fields) <= set(re.findall(r"`(\w+)`", " ".join(first_cells)))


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
