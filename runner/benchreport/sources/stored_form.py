"""A shortcut for a table exactly as `export` prints it: loading the readers takes longer than reading it."""

import re
from datetime import datetime
from itertools import chain
from operator import attrgetter
from pathlib import Path

from benchreport.errors import InputError
from benchreport.results.csv_format import FACTOR_PREFIX, parse_measurements
from benchreport.results.metrics import known_metric, primary_metric
from benchreport.results.model import Measurement, MetricRecord, Run, RunInfo, VariantRecord
from benchreport.sources.unpack import MAX_MIB

_START = ",".join(Measurement._fields).encode()
_HEADER = re.compile(_START + rb"(,%b[a-z0-9_.]+)*\n" % FACTOR_PREFIX.encode())
_COUNT, _NUMBER = r"[1-9]\d{0,8}", r"\d+(?:\.\d+)?(?:e[-+]\d+)?"
# Gives the variant, and its levels of the factors.
_ROW = re.compile(rf"\n([^,]+),[^,]+,[^,]*,(?:{_COUNT})?,{_COUNT},[^,]+,{_NUMBER},[^,]*,\w+,\w+(.*)")
# No quotes, guards or other characters that the table reader might have something to say about.
_PLAIN = bytes(sorted({*range(0x20, 0x7F), *b"\n"} - {*b"\"'#`;|"}))


def read_stored_form(path: Path, name: str) -> Run | None:
    """None for anything unusual, which the table reader then reads or explains."""
    if not path.is_file() or path.stat().st_size > MAX_MIB * 2**20:
        return None
    with path.open("rb") as stream:
        if not _HEADER.fullmatch(header := stream.readline(4096)):
            return None
        content = header + stream.read()
    if content.translate(None, _PLAIN):
        return None
    text = content.decode()
    try:
        rows = parse_measurements(text, str(path))
    except InputError:
        return None
    factors = [each.removeprefix(FACTOR_PREFIX) for each in header.decode().strip().split(",")[10:]]
    matched = _ROW.findall(text)
    levels = dict.fromkeys(matched)
    variants = [
        VariantRecord(
            name=variant, factors={f: v for f, v in zip(factors, cells.split(",")[1:], strict=False) if v}
        )
        for variant, cells in levels
    ]
    metrics = dict.fromkeys(map(attrgetter("metric", "unit", "better"), rows))
    if not (
        0 < len(rows) == len(matched)
        and all(known_metric(metric) == (unit, better) for metric, unit, better in metrics)
        and all(cells.count(",") == len(set(factors)) == len(factors) for _, cells in levels)
        and _consistent(rows, variants)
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
        rounds=len(set(map(attrgetter("round"), rows))),
        variants=variants,
    )
    return Run(info, rows)


def _consistent(rows: list[Measurement], variants: list[VariantRecord]) -> bool:
    groups = set(map(attrgetter("test", "group"), rows))
    texts = chain(*groups, *((each.name, *each.factors.values()) for each in variants))
    return (
        all(each == each.strip() for each in texts)
        and len({each.name for each in variants}) == len(variants)
        and len(dict(groups)) == len(groups)
        and len(set(map(attrgetter("variant", "test", "threads", "round", "metric"), rows))) == len(rows)
    )
