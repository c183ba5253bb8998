"""What a reader needs in order to measure a stored run again: an experiment, files and commands."""

import itertools
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from benchreport.results.model import Bisection, InputFile, Run, RunInfo
from benchreport.results.writer import slug

Table = dict[str, Any]
# Hugo leaves such a file as it is, a browser runs nothing in it, and no other download has its name.
_PLAIN_NAME = re.compile(r"(?!input-|command\.)[a-z0-9][a-z0-9_-]{0,80}\.(sql|lua|sh|py|awk|txt)")
# Where the two ends of a search differ, in a variant's table.
_SEARCHED = {"commit": ("build", "revision"), "release": ("server", "version")}


class Repetition(NamedTuple):
    # The name to save the experiment under.
    file: str
    experiment: Table
    # The public files, by the name to save each under.
    downloads: dict[str, InputFile]
    private: list[InputFile]
    commands: list[list[str]]


def search_remark(test: str | None, good: str, bad: str) -> str:
    """What `bisect` adds to an experiment's title."""
    return f"{test or 'what changed'} between {good} and {bad}"


def repetition(run: Run) -> Repetition | None:
    """None where only the analysis can be repeated."""
    info = run.info
    table = deepcopy(info.experiment_to_repeat or info.experiment)
    if not table or not _describes_all(table, info):
        return None
    candidates = itertools.chain(["experiment.toml"], (f"experiment-{n}.toml" for n in itertools.count(2)))
    taken = {each.name.partition("/")[0] for each in info.inputs}
    file = next(name for name in candidates if name not in taken)
    public = [each for each in info.inputs if each.text is not None]
    downloads = {_download_name(number, each): each for number, each in enumerate(public, 1)}
    commands = [*_placing(downloads)]
    found = run.search.info.bisection if run.search else None
    # `watch` measures all the tests first, and searches only after a loss.
    if not found or not _is_search_alone(table, found):
        commands.append(["benchreport", "run", file])
    if found:
        good, bad = _ends(table, found)
        commands.append(
            ["benchreport", "bisect", file, "--good", good, "--bad", bad, "--test", found.test.name]
        )
        table = _to_search(table, found)
    return Repetition(file, table, downloads, [each for each in info.inputs if each.text is None], commands)


def _describes_all(table: Table, info: RunInfo) -> bool:
    """An import of several runs keeps the first one's experiment, and may rename its variants."""
    if info.origin == "measured":
        return True
    told = info.amendments.names if info.amendments else {}
    names = {told.get(each["name"], each["name"]) for each in table.get("variant", [])}
    return names == {each.name for each in info.variants}


def _download_name(number: int, file: InputFile) -> str:
    if _PLAIN_NAME.fullmatch(file.name) and not file.executable:
        return file.name
    return f"input-{number}-{slug(file.name) or 'file'}.txt"


def _placing(downloads: dict[str, InputFile]) -> Iterator[list[str]]:
    for saved, file in downloads.items():
        if saved != file.name:
            yield ["install", "-D", "-m", "755" if file.executable else "644", saved, f"./{file.name}"]


def _title_before(table: Table, found: Bisection) -> str:
    title: str = table.get("title", "")
    for test in (found.test.name, None):
        title = title.removesuffix(search_remark(test, found.good, found.bad))
    return title


def _is_search_alone(table: Table, found: Bisection) -> bool:
    return _title_before(table, found) != str(table.get("title", ""))


def _variant(table: Table, name: str) -> Table:
    return next((each for each in table.get("variant", []) if each.get("name") == name), {})


def _ends(table: Table, found: Bisection) -> list[str]:
    """A commit by its hash, since a branch moves on."""
    names = [found.good, found.bad]
    if found.kind != "commit":
        return names
    return [_variant(table, name).get("build", {}).get("revision", name) for name in names]


def _to_search(table: Table, found: Bisection) -> Table:
    """`bisect` makes the variants of commits and releases from `defaults`."""
    if found.kind in _SEARCHED:
        good, bad = _variant(table, found.good), _variant(table, found.bad)
        defaults = deepcopy({key: value for key, value in good.items() if key not in ("name", "factors")})
        part, key = _SEARCHED[found.kind]
        defaults.get(part, {}).pop(key, None)
        if factors := {k: v for k, v in good.get("factors", {}).items() if bad["factors"].get(k) == v}:
            defaults["factors"] = factors
        table = table | {"defaults": defaults}
    if not _is_search_alone(table, found):
        return table
    unused = ["base", "series", *(["variant"] if found.kind in _SEARCHED else [])]
    title = _title_before(table, found).removesuffix(": ") or table["title"]
    return {key: value for key, value in table.items() if key not in unused} | {"title": title}


def as_toml(experiment: Table) -> str:
    """With each mark on one line, as people write it."""
    import tomlkit

    def spelt(value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("public"), str) and len(value) == 1:
            mark = tomlkit.inline_table()
            mark.update(value)
            return mark
        if isinstance(value, dict):
            return {key: spelt(item) for key, item in value.items()}
        if not isinstance(value, list):
            return value
        if not any(isinstance(item, dict) and [*item] == ["public"] for item in value):
            return [spelt(item) for item in value]
        array = tomlkit.array()
        array.extend(map(spelt, value))
        return array

    return tomlkit.dumps(spelt(experiment))
