"""Text that the author has marked: `{secret = "..."}` or `{public = "..."}`, wherever text may stand."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from benchreport.api import as_text

KeyPath = tuple[str | int, ...]

# Their keys are the user's own names, and one may well be "secret".
_OF_FREE_NAMES = ("env", "settings", "factors", "hosts", "metrics")
# A mark on one of these is about its words, even if a file has that name.
_NO_FILES = {"env", "name", "group", "description"}
# Always published, and read before any mark is taken off.
_NEVER_MARKED = ("title", "name", "base", "factors", "version", "revision")


@dataclass(frozen=True)
class Marks:
    secret: list[str] = field(default_factory=list)
    public: list[str] = field(default_factory=list)
    # The public texts that may name a file of the workload, each with its place.
    files: dict[str, KeyPath] = field(default_factory=dict)
    # By the folder of a clone that a job has made: the public URL that it stands for.
    clones: dict[str, str] = field(default_factory=dict)

    def take(self, value: Any, path: KeyPath = ()) -> Any:
        """The same, with plain text in place of each mark."""
        if isinstance(value, list):
            return [self.take(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, dict):
            return value
        if is_mark(value) and path and path[-1] not in _OF_FREE_NAMES:
            ((kind, marked),) = value.items()
            if isinstance(text := as_text(marked), str):
                getattr(self, kind).append(text)
                if kind == "public" and path[0] in ("workload", "training") and _NO_FILES.isdisjoint(path):
                    self.files.setdefault(text, path)
                return text
        return {name: self.take(item, (*path, name)) for name, item in value.items()}


def is_mark(value: Any) -> bool:
    return isinstance(value, dict) and [*value] in (["secret"], ["public"])


def marked(value: Any, texts: Collection[str]) -> Any:
    """The same, with these texts marked as public."""
    if isinstance(value, list):
        return [marked(item, texts) for item in value]
    if isinstance(value, dict):
        return {key: item if key in _NEVER_MARKED else marked(item, texts) for key, item in value.items()}
    if isinstance(value, str) and value in texts:
        return {"public": value}
    return value
