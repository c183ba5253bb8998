"""The `[workload]` table of a sysbench-fileio experiment."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from benchreport.api import Count, HostPath, Many, Text, as_text
from benchreport_plugins.latency import LatencyOptions
from benchreport_plugins.runners.fileio.cases import (
    MODES,
    Case,
    format_size,
    known_mode,
    parse_block_size,
    parse_size,
)
from benchreport_plugins.sysbench.options import ThreadCounts, default_warmup

_PAGE = 4096

Size = Annotated[Text, AfterValidator(lambda size: format_size(parse_size(size)))]
BlockSize = Annotated[Text, AfterValidator(lambda size: format_size(parse_block_size(size)))]


class FileioOptions(LatencyOptions):
    throughputs = ("mib_s", "iops")

    modes: Many[Annotated[Text, AfterValidator(known_mode)]] = []
    """Test modes, each run at every block size. With no modes or tests: all six."""
    block_sizes: Annotated[Many[BlockSize], Field(min_length=1)] = ["16K"]
    """The block sizes for `modes`."""
    tests: Many[Annotated[Text, AfterValidator(lambda name: Case.named(name).name)]] = []
    """Tests by name, such as rndwr-4K. One that ends in -direct, -buffered or -cached ignores `io`."""
    threads: ThreadCounts = [1]
    """Thread counts. Each test runs at every count before the next starts."""
    size: Size = "1G"
    """Of all the files together."""
    files: Annotated[Count, Field(le=1000)] = 4
    """Number of files."""
    io: Literal["direct", "buffered"] = "direct"
    """Whether to go around the page cache, with O_DIRECT."""
    sync: Literal["fsync", "fdatasync", "O_SYNC", "O_DSYNC"] = "fsync"
    """The call, or the flag of `open`, that makes writes durable."""
    sync_every: Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(as_text)] = 100
    """Requests between calls that sync every file. 1: each write syncs its own file. 0: only at the end."""
    reads_per_write: Annotated[float, Field(ge=0.01, le=100)] = 1.5
    """The mix in rndrw."""
    seconds: Count = 10
    """Measured time for each variant, test and round, in whole seconds. Without it, a budget chooses."""
    warmup: Annotated[int, Field(ge=0)] | None = None
    """Unmeasured seconds before each test. Default: a tenth of its time, from 1 to 30."""
    grace: Count = 60
    """Seconds that a test may overrun before it counts as hung. Buffered writes get more, by `size`."""
    sysbench: HostPath | None = None
    """The sysbench to use. Default: the one on PATH."""

    @model_validator(mode="before")
    @classmethod
    def _every_mode_by_default(cls, table: Any) -> Any:
        if isinstance(table, dict) and not {"modes", "tests"} & table.keys():
            return table | {"modes": list(MODES)}
        return table

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if not self.cases():
            raise ValueError("no test is left to run. Name some in `modes` or `tests`.")
        if not self.file_bytes:
            least = format_size(self.files * self._alignment)
            raise ValueError(
                f"{self.files} files of whole blocks need a `size` of {least} or more. Raise it."
            )
        if self.syncs_by_flag and any(case.writes and self.io_of(case) == "direct" for case in self.cases()):
            raise ValueError(
                f"sysbench can't combine direct IO with {self.sync}. "
                'Set io = "buffered", or sync = "fdatasync" with sync_every = 1.'
            )
        return self

    def cases(self) -> list[Case]:
        crossed = [Case(mode, parse_size(block)) for mode in self.modes for block in self.block_sizes]
        distinct = dict.fromkeys([*crossed, *map(Case.named, self.tests)])
        return sorted(distinct, key=lambda case: MODES.index(case.mode))

    def io_of(self, case: Case) -> str:
        return case.io or self.io

    def warmup_seconds(self, case: Case, seconds: int) -> int:
        # seqwr starts from empty files whatever came before.
        if case.mode == "seqwr":
            return 0
        return default_warmup(seconds) if self.warmup is None else self.warmup

    @property
    def syncs_by_flag(self) -> bool:
        return self.sync.startswith("O_")

    @property
    def syncs_each_write(self) -> bool:
        return self.sync_every == 1 and not self.syncs_by_flag

    @property
    def syncs_at_once(self) -> bool:
        return self.syncs_by_flag or self.syncs_each_write

    @property
    def sync_period(self) -> int:
        """sysbench's --file-fsync-freq."""
        return 0 if self.syncs_at_once else self.sync_every

    @property
    def file_bytes(self) -> int:
        """Rounded down to whole blocks, so that no request is short or, under direct IO, misaligned."""
        return parse_size(self.size) // self.files // self._alignment * self._alignment

    @property
    def total_bytes(self) -> int:
        return self.file_bytes * self.files

    @property
    def _alignment(self) -> int:
        return math.lcm(_PAGE, *(case.block for case in self.cases()))
