"""Which of a host's cores a run may use, which it should take, and how much of them it gets."""

from collections.abc import Collection, Sequence
from functools import cached_property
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

    @cached_property
    def nodes(self) -> list[list[int]]:
        """The allowed cores of each NUMA node, ranked. The largest node comes first, or else the last."""
        spans = [value for name, value in self._said.items() if name.startswith("node ")]
        ranked = self.ranked
        nodes = ([cpu for cpu in ranked if cpu in own] for own in map(set, map(_numbers, spans)))
        return sorted(filter(None, nodes), key=lambda own: (-len(own), -max(own))) or [ranked]

    def near(self, count: int) -> list[int]:
        """Ranked: those of as few nodes as have so many. Another node's memory is slower to reach."""
        chosen: set[int] = set()
        for node in self.nodes:
            if len(chosen) < count:
                chosen.update(node)
        return [cpu for cpu in self.ranked if cpu in chosen]

    def spanned(self, cores: Collection[int]) -> int:
        """The number of nodes that they are on."""
        return sum(not set(node).isdisjoint(cores) for node in self.nodes)

    @property
    def ranked(self) -> list[int]:
        """Fast cores, one thread of each before any second one, and far from the interrupts on core 0."""
        ranks = self._ranks()
        return sorted(self.allowed, key=lambda cpu: (ranks[cpu], -cpu))

    def shared_out(self, count: int) -> list[list[int]]:
        """So many equal shares of the fast cores, one thread of each. No share spans two nodes."""
        ranks = self._ranks()
        nodes = [[cpu for cpu in node if not any(ranks[cpu])] for node in self.nodes]
        for size in range(max(map(len, nodes)), 0, -1):
            shares = [node[at : at + size] for node in nodes for at in range(0, len(node) - size + 1, size)]
            if len(shares) >= count:
                return shares[:count]
        return [[]] * count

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
