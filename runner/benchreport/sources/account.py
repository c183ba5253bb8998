"""How each source was read, for `import --dry-run`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

_MOST_NAMES = 6


class Account(NamedTuple):
    source: str
    reader: str
    variants: list[str]
    tests: list[str]
    rounds: list[int]
    metrics: list[str]

    @classmethod
    def of(cls, source: str, reader: str, rows: Iterable[tuple[str, str, int | None, int, str]]) -> "Account":
        """Each row is a variant, a test, its threads, a round and a metric."""
        variants, tests, threads, rounds, metrics = zip(*rows, strict=True)
        labels = (
            f"{test} ({n} thread{'s' * (n > 1)})" if n else test
            for test, n in zip(tests, threads, strict=True)
        )
        return cls(
            source, reader, _distinct(variants), _distinct(labels), sorted(set(rounds)), _distinct(metrics)
        )

    def lines(self) -> Iterator[str]:
        yield self.source
        yield f"  reader:   {self.reader}"
        for label in self._fields[2:]:
            items = getattr(self, label)
            if not items:
                continue
            more = f" and {len(items) - _MOST_NAMES:,} more" if items[_MOST_NAMES:] else ""
            yield f"  {label + ':':9} {', '.join(map(str, items[:_MOST_NAMES]))}{more}"


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
