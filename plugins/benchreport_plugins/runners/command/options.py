"""The `[workload]` table of a command experiment."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from benchreport.api import Better, Count, FilePath, Many, Metric, Options, Text, known_metric, suggest

BUILT_IN = ("seconds", "cpu_seconds", "peak_rss_mib")
# Any other unit, such as a score, may come from the clock.
_NOT_A_TIME = re.compile(
    r"([kmgt]i?)?(b|bytes?|bits?)|count|ratio|x|×|%|lines|rows|files|items", re.IGNORECASE
)


def _not_one_string(argv: Any) -> Any:
    if isinstance(argv, str):
        raise ValueError(
            'this takes a list, such as ["gzip", "-9", "file"]. For a shell, ["sh", "-c", "..."].'
        )
    return argv


def _existing(path: str) -> str:
    if not Path(path).exists():
        raise ValueError(f"there is no {path}. Give its path from the experiment's folder.")
    return path


def _one_or_several(value: Any) -> Any:
    is_one = isinstance(value, str) or (isinstance(value, list) and value and not isinstance(value[0], list))
    return [value] if is_one else value


Argv = Annotated[list[Text], Field(min_length=1), BeforeValidator(_not_one_string)]
Commands = Annotated[list[Argv], BeforeValidator(_one_or_several)]


class CommandTest(Options):
    name: Annotated[Text, Field(min_length=1)]
    """What the post calls it."""
    argv: Argv
    """The program and its arguments."""
    group: Text = ""
    """Its group in the post."""
    description: Text = ""
    """One line on what it does, for the post."""
    threads: Count | None = None
    """How many threads it uses, for the post and for `{threads}`."""
    seconds: Annotated[float, Field(gt=0)] = 1
    """Roughly how long it takes, for the time left."""
    before: Commands = []
    after: Commands = []


class OutputMetric(Options):
    pattern: Text
    """A regular expression whose one group is the number, in standard output or error."""
    unit: Text | None = None
    """Needed unless the metric is a known one, such as ops_s."""
    better: Better | None = None
    """higher or lower. Needed likewise."""

    @field_validator("pattern")
    @classmethod
    def _one_group(cls, pattern: str) -> str:
        try:
            groups = re.compile(pattern).groups
        except re.error as error:
            raise ValueError(f"this is not a regular expression: {error}. Correct it.") from None
        if groups != 1:
            raise ValueError("put the number, and nothing else, in parentheses: '([\\d.]+) ops/sec'.")
        return pattern


class CommandOptions(Options):
    tests: Annotated[list[CommandTest], Field(min_length=1)]
    """The commands to measure, one `[[workload.tests]]` table each."""
    prepare: list[Argv] = []
    """Commands run once for each variant. What they leave in the work folder is restored for each round."""
    before: Commands = []
    """Commands run before every run of every test, and not timed."""
    after: Commands = []
    """The same, after it."""
    files: Many[Annotated[FilePath, AfterValidator(_existing)]] = []
    """Files and folders to copy into the work folder. A file named in an argv is copied anyway."""
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Text] = {}
    """Added to your environment. A value is [published](data.md#what-is-kept-out) only if it is harmless."""
    metrics: dict[Annotated[str, Field(pattern=r"^[A-Za-z]\w*$")], OutputMetric] = {}
    """Numbers to take from each test's output, by name."""
    metric: Text | None = None
    """The metric to compare by. Default: the first of `metrics`, or else seconds."""
    warmup: Annotated[int, Field(ge=0)] = 0
    """Unmeasured runs before each test."""
    timeout: Count = 3600
    """Seconds that one command may take."""
    allow_server_errors: bool = False
    """Whether a test or `prepare` may cause [errors in the server](#with-a-server)."""
    folder: FilePath = Field(".", validate_default=True, exclude=True)
    """Where files named in an argv are looked for. Default: the experiment's folder."""

    @field_validator("metrics")
    @classmethod
    def _defined(cls, metrics: dict[str, OutputMetric]) -> dict[str, OutputMetric]:
        for name, metric in metrics.items():
            known = known_metric(name)
            if name in BUILT_IN:
                raise ValueError(f"benchreport measures {name} itself. Give yours another name.")
            if not known and not (metric.unit and metric.better):
                raise ValueError(f'give {name} a `unit`, and `better = "higher"` or "lower".')
        return metrics

    @field_validator("metric")
    @classmethod
    def _measured(cls, name: str, info: ValidationInfo) -> str:
        choices = [*info.data.get("metrics", [name]), *BUILT_IN]
        if name not in choices:
            raise ValueError(f'unknown metric "{name}". {suggest(name, choices)}')
        return name

    @model_validator(mode="after")
    def _distinct_tests(self) -> Self:
        keys = [(test.name, test.threads) for test in self.tests]
        for key in keys:
            if keys.count(key) > 1:
                raise ValueError(f'two tests are named "{key[0]}". Rename one, or give each its `threads`.')
        return self

    @property
    def timed_metrics(self) -> list[str]:
        """Those of the program's own that may depend on how long it took."""
        definitions = self.definitions()
        return [name for name in self.metrics if not _NOT_A_TIME.fullmatch(definitions[name].unit)]

    def definitions(self) -> dict[str, Metric]:
        """The primary metric first."""
        found = {}
        for name in dict.fromkeys([*filter(None, [self.metric]), *self.metrics, *BUILT_IN]):
            known, own = known_metric(name) or Metric("", "higher"), self.metrics.get(name)
            found[name] = Metric(own.unit or known.unit, own.better or known.better) if own else known
        return found
