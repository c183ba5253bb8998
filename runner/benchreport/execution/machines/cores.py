"""Which of a host's cores a run may use, which it should take, and how much of them it gets."""

from importlib.resources import files

from benchreport.api import Shell

# On ARM, cores of one kind differ by a few percent in their stated capacity.
_SLOWER = 0.9


class Cores:
    def __init__(self, shell: Shell, root: str = "") -> None:
        printed = shell.script(files(__package__).joinpath("cores.sh").read_text(), root)
        self._said = dict(line.rpartition("=")[::2] for line in printed.splitlines())
        self.allowed = _numbers(self._said.get("allowed", ""))

    def best(self, count: int) -> list[int]:
        """Fast cores, one thread of each before any second one, and far from the interrupts on core 0."""
        efficient = set(_numbers(self._said.get("efficient", "")))
        speeds = {cpu: int(self._said.get(f"speed {cpu}", 1)) for cpu in self.allowed}
        fast = _SLOWER * max(speeds.values())

        def rank(cpu: int) -> tuple[bool, int, int]:
            siblings = _numbers(self._said.get(f"siblings {cpu}", ""))
            ahead = sum(other > cpu and other in speeds for other in siblings)
            return cpu in efficient or speeds[cpu] < fast, ahead, -cpu

        return sorted(sorted(self.allowed, key=rank)[:count])

    @property
    def quota(self) -> float | None:
        """The cores' worth of CPU time that a control group allows, as a container's does."""
        limits = [value.split() for name, value in self._said.items() if name.startswith("quota ")]
        return min((int(most) / int(period) for most, period in limits if most.isdigit()), default=None)


def _numbers(spans: str) -> list[int]:
    """As in 0-3,8."""
    ends = [span.partition("-") for span in spans.split(",") if span]
    return [cpu for first, _, last in ends for cpu in range(int(first), int(last or first) + 1)]
