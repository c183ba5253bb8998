"""An experiment whose variants a command chooses: revisions, releases, or mixtures of two of its own."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from benchreport.api import as_text
from benchreport.experiment.document import Document
from benchreport.experiment.loader import build_experiment, merged, open_document, spelt_out
from benchreport.experiment.marks import KeyPath
from benchreport.experiment.matrix import expand_matrix
from benchreport.experiment.overrides import apply_override
from benchreport.experiment.schema import Experiment, Table
from benchreport.experiment.validation import Mistakes
from benchreport.registry import Registry, load_registry


@dataclass(frozen=True)
class Template:
    document: Document
    registry: Registry

    @classmethod
    def load(cls, source: str | None, overrides: Sequence[str] = ()) -> "Template":
        registry = load_registry()
        return cls(open_document(source, registry), registry).changed(overrides)

    def changed(self, overrides: Sequence[str]) -> "Template":
        document = deepcopy(self.document)
        for assignment in overrides:
            apply_override(document, assignment)
        return replace(self, document=document)

    def with_budget(self, default: str) -> "Template":
        return self if "budget" in self.document.data else self.changed([f'budget="{default}"'])

    @property
    def defaults(self) -> Table:
        return spelt_out(_table(self.document.data.get("defaults")), self.registry)

    def default(self, key: str) -> Table:
        return _table(self.defaults.get(key))

    def variants(self) -> dict[str, Table]:
        """Those that the file lists, by name, with the defaults merged in."""
        data, mistakes = self.document.data, Mistakes(self.document)
        listed = data["variant"] if isinstance(data.get("variant"), list) else []
        tables = [
            *map(_table, listed),
            *expand_matrix(_table(data.get("matrix")), self.registry.treatments, mistakes),
        ]
        mistakes.raise_any()
        return {
            str(as_text(each.get("name"))): merged(self.defaults, spelt_out(each, self.registry))
            for each in tables
        }

    def experiment(self, variants: Sequence[Table], **keys: Any) -> Experiment:
        """With these in place of its own variants, and these top-level keys."""
        document = deepcopy(self.document)
        kept = {key: value for key, value in document.data.items() if key not in ("matrix", "base", "within")}
        document.data = kept | {"variant": deepcopy(list(variants)), **keys}
        # Their lines are those of the file's own variants.
        document.lines = {path: line for path, line in document.lines.items() if path[0] != "variant"}
        return build_experiment(document, self.registry, ())

    def title(self, remark: str) -> str:
        title = " ".join(str(self.document.data.get("title", "")).replace("{variants}", "").split())
        return f"{title.strip(' :,')}: {remark}".removeprefix(": ")


def from_leaves(values: dict[KeyPath, Any]) -> Table:
    table: Table = {}
    for path, value in values.items():
        for key in reversed(path):
            value = {key: value}
        table = merged(table, value)
    return table


def _table(value: Any) -> Table:
    """Anything else is reported, with its line, when the experiment is built."""
    return value if isinstance(value, dict) else {}
