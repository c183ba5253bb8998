"""Text that the author has marked: `{secret = "..."}` or `{public = "..."}`, wherever text may stand."""

from dataclasses import dataclass, field
from typing import Any

from benchreport.api import as_text

# Their keys are the user's own names, and one may well be "secret".
_OF_FREE_NAMES = ("env", "settings", "factors", "hosts", "metrics")


@dataclass(frozen=True)
class Marks:
    secret: list[str] = field(default_factory=list)
    public: list[str] = field(default_factory=list)

    def take(self, value: Any, key: str = "") -> Any:
        """The same, with plain text in place of each mark."""
        if isinstance(value, list):
            return [self.take(item) for item in value]
        if not isinstance(value, dict):
            return value
        if key not in _OF_FREE_NAMES and [*value] in (["secret"], ["public"]):
            ((kind, marked),) = value.items()
            if isinstance(text := as_text(marked), str):
                getattr(self, kind).append(text)
                return text
        return {name: self.take(item, name) for name, item in value.items()}
