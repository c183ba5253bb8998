"""Which of a host's cores a run may use, which it should take, and how much of them it gets."""

from collections.abc import Sequence
from importlib.resources import files

from benchreport.api import Shell
from benchreport.results.model import Placement

# On ARM, cores of one kind differ by a few percent in their stated capacity.
_SLOWER = 0.9


class Cores:
    def __init__(self, shell: Shell, root: str = "") -> None:
        printed = shell.script(files(__package__).joinpath("cores.sh").read_text(), root)
        self._said = dict(line.rpartition("=")[::2] for line in printed.splitlines())
        self.allowed = _numbers(self._said.get("allowed", ""))

    def best(self, count: int) -> list[int]:
        return sorted(self.ranked[:count])

    @property
    def ranked(self) -> list[int]:
        """Fast cores, one thread of each before any second one, and far from the interrupts on core 0."""
        ranks = self._ranks()
        return sorted(self.allowed, key=lambda cpu: (ranks[cpu], -cpu))

    @property
    def whole(self) -> list[int]:
        """One thread of each fast core."""
        ranks = self._ranks()
        return [cpu for cpu in self.ranked if not any(ranks[cpu])]

    def _ranks(self) -> dict[int, tuple[bool, int]]:
        """Whether each is slow, and how many threads of its core come before it."""
        efficient = set(_numbers(self._said.get("efficient", "")))
        speeds = {cpu: int(self._said.get(f"speed {cpu}", 1)) for cpu in self.allowed}
        fast, ranks = _SLOWER * max(speeds.values(), default=0), {}
        for cpu in self.allowed:
            siblings = _numbers(self._said.get(f"siblings {cpu}", ""))
            ahead = sum(other > cpu and other in speeds for other in siblings)
            ranks[cpu] = cpu in efficient or speeds[cpu] < fast, ahead
        return ranks

    @property
    def quota(self) -> float | None:
        """The cores' worth of CPU time that a control group allows, as a container's does."""
        limits = [value.split() for name, value in self._said.items() if name.startswith("quota ")]
        return min((int(most) / int(period) for most, period in limits if most.isdigit()), default=None)


def placed_on(
    ranked: Sequence[int], placement: Placement, clients: int | None
) -> tuple[list[int], list[int]]:
    """The server's cores and its load generator's, which needs about half as much CPU as a server."""
    if placement == "together":
        return [ranked[0]], [ranked[0]]
    most = round(len(ranked) / 3)
    split = len(ranked) - min(clients or most, most)
    # Kept to one core, its other threads would displace the one that serves, as they don't on a real server.
    return sorted(ranked[: max(split, 2)]), sorted(ranked[split:])


def _numbers(spans: str) -> list[int]:
    """As in 0-3,8."""
    ends = [span.partition("-") for span in spans.split(",") if span]
    return [cpu for first, _, last in ends for cpu in range(int(first), int(last or first) + 1)]
