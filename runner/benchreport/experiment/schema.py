"""The keys of an experiment that belong to the core, and the validated whole."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from benchreport.api import Count, Factor, Host, Many, Options, Runner, Server, Test, Text, Treatment
from benchreport.experiment.inputs import NamedInput
from benchreport.experiment.marks import Marks

DEFAULT_HOST = "local"


def _one_line(text: str) -> str:
    if not text.strip() or any(ord(character) < 32 for character in text):
        raise ValueError("this takes one line of text that isn't empty.")
    # Names that look alike must match, wherever each was typed.
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def _series(value: Any) -> str | Literal[False]:
    if value is False or value == "false":
        return False
    if not isinstance(value, str):
        raise ValueError("this takes a name in quotes, or false for no series.")
    return _one_line(value)


def _seconds(value: Any) -> Any:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    part = r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?)\s*"
    if not isinstance(value, str) or not re.fullmatch(f"(?:{part})+", value.lower()):
        raise ValueError('write a time like "90 s", "30 min" or "1 h 30 min".')
    units = {"s": 1, "m": 60, "h": 3600}
    return sum(float(number) * units[unit[0]] for number, unit in re.findall(part, value.lower()))


def _mib(value: Any) -> float:
    if isinstance(value, bool) or value in ("true", "false"):
        return math.inf if value in (True, "true") else 0
    if not (
        found := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?) ?([MGT])(?:i?B)?", str(value).strip(), re.IGNORECASE)
    ):
        raise ValueError('this takes true, or the most to keep, such as "50 GiB".')
    return float(found[1]) * 1024.0 ** "MGT".index(found[2].upper())


def _as_size(mib: float) -> bool | str:
    return f"{mib:.3f} MiB" if 0 < mib < math.inf else bool(mib)


Name = Annotated[Text, AfterValidator(_one_line)]
Table = dict[str, Any]


class TopLevel(Options):
    title: Name
    """The post's title. `{variants}` in it stands for the variants' names."""
    series: Annotated[str | Literal[False], PlainValidator(_series)] | None = None
    """The series that the post belongs to, or `false` for none. Default: the title without its releases."""
    draft: bool = False
    """Keep the post and its data off the site until `benchreport publish`."""
    caveat: Name | None = None
    """A sentence of yours for the tl;dr."""
    runner: Name
    """The runner plugin."""
    base: Annotated[Many[Name], Field(max_length=2)] = []
    """The variant that ratios are taken against, or a list of two. Default: the first variant."""
    within: Many[Name] = []
    """Factors whose levels are compared separately, each against its own base."""
    tolerance: Annotated[float, Field(gt=0, le=50)] = 2
    """The change, in percent, below which two variants count as the same."""
    rounds: Annotated[Count, Field(le=10_000)] = 3
    """Independent repetitions of every variant. With a budget, the fewest; or "auto"."""
    budget: Annotated[float, Field(gt=0), BeforeValidator(_seconds)] | None = None
    """Measure until every verdict is settled, or this much time is spent, such as "5 min"."""
    precision: Annotated[float, Field(gt=0, le=50)] | None = None
    """With a budget: a result also counts as settled once it is known to within this many percent."""
    schedule: Literal["blocks", "turns", "duet"] | None = None
    """How variants share a round. Default: the planner chooses."""
    profile: Literal["auto", "all", "off"] = "auto"
    """Which results to [profile](profiles.md) once they are measured. "auto" takes the largest changes."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 1
    """Fixes the order of variants, the loaded data and the keys that tests draw."""
    keep_data: Annotated[float, PlainValidator(_mib), PlainSerializer(_as_size)] = False
    """[Keep loaded data](long-runs.md#keeping-loaded-data): `true`, or a limit such as "50 GiB"."""
    host: Name = DEFAULT_HOST
    """The host of variants that name none."""
    client_host: Name | None = None
    """The host that runs the [load generator](clients.md#a-client-host). Default: each server's own."""
    hosts: dict[str, Table] = {}
    """Hosts by name."""
    workload: Table = {}
    """The runner's options."""
    defaults: Table = {}
    """Keys merged into every variant."""
    training: Table = {}
    """Keys that replace the workload's while a PGO build is trained."""
    matrix: Table = {}
    """Variant keys with lists of levels. Every combination becomes a variant."""
    variant: list[Table] = []
    """The things compared, one `[[variant]]` table each."""


class VariantKeys(Options):
    name: Name
    """What the post calls it."""
    host: Name | None = None
    """A host from `hosts`."""
    factors: dict[str, Name] = {}
    """Levels of factors, such as `factors.lto = "on"`. The post gives each factor's effect."""
    server: Table | None = None
    """`engine`, and that server's options."""
    workload: Table = {}
    """Its own values for those of the runner's options that may differ between variants."""


@dataclass(frozen=True)
class Variant:
    name: str
    host: str
    factors: dict[str, str]
    # Each variant has its own runner, which may keep what it installed.
    runner: Runner[Any]
    # The same runner, with the options for training.
    trainer: Runner[Any]
    engine: str | None
    server: Server[Any] | None
    treatments: dict[str, Treatment[Any]]

    @property
    def own_workload(self) -> Table:
        return {key: getattr(self.runner.options, key) for key in self.runner.per_variant}

    @property
    def plugins(self) -> list[Runner[Any] | Server[Any] | Treatment[Any]]:
        return [self.runner, *([self.server] if self.server else []), *self.treatments.values()]

    def anew(self) -> "Variant":
        """With new plugins, for one machine. A plugin is made from its options and keeps what it installs."""
        return replace(
            self,
            runner=type(self.runner)(self.runner.options),
            trainer=type(self.trainer)(self.trainer.options),
            server=self.server and type(self.server)(self.server.options),
            treatments={name: type(each)(each.options) for name, each in self.treatments.items()},
        )


@dataclass(frozen=True)
class Experiment:
    # The file or recipe it came from.
    source: str
    keys: TopLevel
    hosts: dict[str, Host[Any]]
    variants: list[Variant]
    marks: Marks
    # By all the installed treatments, since a variant may name such a factor without having the treatment.
    declared_factors: dict[str, Factor]
    # Where its workload's relative paths start.
    folder: Path
    inputs: list[NamedInput]

    @property
    def runner(self) -> Runner[Any]:
        return self.variants[0].runner

    def client_is_apart(self, variant: Variant) -> bool:
        return bool(self.keys.client_host or self.hosts[variant.host].options.client_cores)

    def is_private(self, test: Test) -> bool:
        """Whether a private file may hold its statements."""
        public = [each.given for each in self.inputs if each.mark]
        own = [each for each in self.runner.inputs() if each.test in ("", test.curve or test.name)]
        return any(each not in public for each in own)

    def runs_on(self, host: str) -> bool:
        """Whether the runner's own program does."""
        return self.keys.client_host in (None, host)

    @property
    def bases(self) -> list[str]:
        return list(self.keys.base) or [self.variants[0].name]
