"""A shortcut for a table exactly as `export` prints it: loading the readers takes longer than reading it."""

import re
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path

from benchreport.results.csv_format import FACTOR_PREFIX, join_pieces
from benchreport.results.metrics import known_metric, primary_metric
from benchreport.results.model import Measurement, MetricRecord, Run, RunInfo, VariantRecord
from benchreport.results.plain_rows import Pieces, cut_rows
from benchreport.sources.unpack import MAX_MIB

_START = ",".join(Measurement._fields).encode()
_HEADER = re.compile(_START + rb"(,%b[a-z0-9_.]+)*\n" % FACTOR_PREFIX.encode())
_COUNT = re.compile(r"[1-9][0-9]{0,8}")
# No quotes, guards or other characters that the table reader might have something to say about.
_PLAIN = {*map(chr, range(0x20, 0x7F))} - {*"\"'#`;|"}


class _Survey:
    """The distinct pieces of a table's rows, each with its row's tail. Checking these checks every row."""

    def __init__(self) -> None:
        self.heads: dict[tuple[str, str], None] = {}
        self.middles: dict[tuple[str, str], None] = {}
        # As hashes: a collision only sends the file to the table reader.
        self.keys: set[int] = set()

    def of(self, batches: Iterable[Pieces]) -> Iterator[Pieces]:
        for batch in batches:
            self.heads |= dict.fromkeys(zip(batch.heads, batch.tails, strict=True))
            self.middles |= dict.fromkeys(zip(batch.middles, batch.tails, strict=True))
            self.keys.update(map(hash, zip(batch.heads, batch.middles, strict=True)))
            yield batch


def read_stored_form(path: Path, name: str) -> Run | None:
    """None for anything unusual, which the table reader then reads or explains."""
    if not path.is_file() or path.stat().st_size > MAX_MIB * 2**20:
        return None
    with path.open("rb") as stream:
        if not _HEADER.fullmatch(header := stream.readline(4096)):
            return None
    columns, survey = header.decode().strip().split(","), _Survey()
    try:
        rows = join_pieces(Measurement, len(columns), survey.of(cut_rows(path.read_bytes().decode())))
    except ValueError:
        return None

    factors = [each.removeprefix(FACTOR_PREFIX) for each in columns[len(Measurement._fields) :]]
    tails = {tail: tuple(tail.split(",")[1:]) for _, tail in survey.middles}
    heads = [(*head.split(","), *tails[tail][3:]) for head, tail in survey.heads]
    middles = {(*middle.split(","), *tails[tail][:2]): None for middle, tail in survey.middles}
    levels = dict.fromkeys((head[0], head[4:]) for head in heads)
    groups = {head[1:3] for head in heads}
    rounds = {middle[0] for middle in middles}
    metrics = dict.fromkeys(middle[1:] for middle in middles)
    texts = {*chain(*groups, *((variant, *each) for variant, each in levels))}
    if not (
        0 < len(rows) == len(survey.keys)
        and all(known_metric(metric) == (unit, better) for metric, unit, better in metrics)
        and all(map(_COUNT.fullmatch, rounds | {head[3] for head in heads if head[3]}))
        and all(each == each.strip() and _PLAIN.issuperset(each) for each in texts)
        and all(_maps_names(pairs) for pairs in (levels, groups))
        and len(set(factors)) == len(factors)
    ):
        return None
    info = RunInfo(
        name=name,
        title=name,
        date=datetime.now().astimezone().replace(microsecond=0),
        origin="imported",
        metric=primary_metric([metric for metric, _, _ in metrics]),
        metrics={metric: MetricRecord(unit=unit, better=better) for metric, unit, better in metrics},
        schedule=rows[0].schedule,
        rounds=len(rounds),
        variants=[
            VariantRecord(name=variant, factors={f: v for f, v in zip(factors, each, strict=True) if v})
            for variant, each in levels
        ],
    )
    return Run(info, rows)


def _maps_names(pairs: Collection[tuple[object, ...]]) -> bool:
    """Whether each pair starts with a name of its own."""
    return len({pair[0] for pair in pairs if pair[0]}) == len(pairs)
