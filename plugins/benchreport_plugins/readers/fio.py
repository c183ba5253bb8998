"""fio's JSON, from version 2 on."""

import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchreport.api import Caution, Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import CommandLine, at_a_limited_rate

_START = '"fio version"'
_DIRECTIONS = ("read", "write", "trim", "mixed")
_PERCENTILES = (50, 95, 99, 99.9)
_NO_SETTING = (
    "name",
    "numjobs",
    "description",
    "stonewall",
    "new-group",
    "group-reporting",
    "percentile-list",
)
_ALIASES = {"readwrite": "rw", "blocksize": "bs"}
_SYNCS_APART = Caution(
    "syncs-apart",
    "latency_p99_ms and its like leave the syncs out. Those are in sync_latency_p99_ms and so on.",
    summary="fio’s write latencies leave out its syncs",
)

Job = dict[str, Any]


class _Document(NamedTuple):
    line: int
    content: dict[str, Any] | None
    interrupted: bool


class FioReader(Reader):
    reads = "fio's JSON"

    def recognises(self, head: str) -> bool:
        return _START in head or "Run status group 0 (all jobs)" in head

    def read(self, file: SourceFile) -> Reading:
        reading = Reading()
        held: tuple[list[Trial], tuple[float, float] | None] = ([], None)
        for document in _documents(file):
            try:
                trials, span = list(_trials(document)), _span(document)
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
                cause = "The JSON is not as fio writes it: a job lacks a value, or has one of another kind."
                trials, span = [Trial(document.line, "", fault=cause)], None
            # --status-interval prints the run so far, again and again.
            if not (span and held[1] and span[0] < sum(held[1]) / 2 and span[1] > held[1][1] > span[0]):
                reading.trials += held[0]
            held = (trials, span)
        reading.trials += held[0]
        if not reading.trials and not any(
            " micros/op" in line or "FATAL" in line for _, line in file.log_lines()
        ):
            file.warn(f"{file.name}: fio's text report is not read. Run fio with --output-format=json.")
        latencies = {name for trial in reading.trials for name in trial.values if "_latency_" in name}
        reading.metrics = dict.fromkeys(latencies, Metric("ms", "lower"))
        return reading


def _documents(file: SourceFile) -> Iterator[_Document]:
    """fio prints its messages, and people their commands, around and between them."""
    opening = "".join(line for _, line in itertools.islice(file.log_lines(), 2))
    if opening.startswith('{"') and not opening.startswith("{" + _START):
        # A tool such as jq has put its keys in another order.
        yield _Document(1, _decode(list(file.lines())), interrupted=False)
        return
    start, pieces, interrupted, signalled = 0, [], False, False
    for number, line in file.log_lines(longest=None):
        if line.startswith("fio: "):
            signalled = signalled or "terminating on signal" in line
            continue
        first, *others = line.split(_START)
        if start:
            pieces.append(first)
        for other in others:
            if start:
                yield _Document(start, _decode(pieces), interrupted)
            start, pieces, interrupted, signalled = number, ["{", _START, other], signalled, False
    if start:
        yield _Document(start, _decode(pieces), interrupted)


def _decode(pieces: list[str]) -> dict[str, Any] | None:
    try:
        return dict(json.JSONDecoder().raw_decode("\n".join(pieces))[0])
    except (ValueError, RecursionError):
        return None


def _jobs(content: dict[str, Any]) -> list[Job]:
    jobs = content["jobs"] if "jobs" in content else content["client_stats"]
    return [job for job in jobs if job["jobname"] == "All clients"] or jobs


def _span(document: _Document) -> tuple[float, float] | None:
    """When it began and ended, in milliseconds."""
    content = document.content
    if not content or "timestamp_ms" not in content:
        return None
    groups: dict[int, float] = defaultdict(float)
    for job in _jobs(content):
        runtimes = [job[direction]["runtime"] for direction in _DIRECTIONS if direction in job]
        groups[job.get("groupid", 0)] = max(groups[job.get("groupid", 0)], *runtimes)
    return content["timestamp_ms"] - sum(groups.values()), content["timestamp_ms"]


def _trials(document: _Document) -> Iterator[Trial]:
    line, content = document.line, document.content
    if content is None:
        yield Trial(line, "", fault="The JSON that starts here is truncated or damaged.")
        return
    # Without group_reporting, each of a job's numjobs clones is listed.
    clones = defaultdict(list)
    for job in _jobs(content):
        clones[str(job["jobname"]), job.get("groupid"), json.dumps(job.get("job options"))].append(job)
    if not clones:
        yield Trial(line, "", fault="fio ran no job.")
    for (name, *_), jobs in clones.items():
        given = {**content.get("global options", {}), **jobs[0].get("job options", {})}
        options = {
            _ALIASES.get(key, key.replace("_", "-"))[:40]: str(value) or "on" for key, value in given.items()
        }
        command = CommandLine("fio", options)
        trial = Trial(
            line, re.split(r"[/\\]", name)[-1][:80] or "fio", command=command.shown(), target=command.target
        )
        count = options.get("numjobs", str(len(jobs)) if jobs[1:] else "")
        trial.threads = int(count) if re.fullmatch(r"[1-9][0-9]{0,8}", count) else None
        if errors := [job["error"] for job in jobs if job.get("error")]:
            trial.fault = f'The job "{trial.test}" failed with error {int(errors[0])}.'
        elif document.interrupted:
            trial.fault = "fio was stopped by a signal before its end."
        elif not (
            used := [each for each in _DIRECTIONS if any(job.get(each, {}).get("runtime") for job in jobs)]
        ):
            trial.fault = f'The job "{trial.test}" did no IO.'
        else:
            _measure(
                trial,
                jobs,
                used if used == ["mixed"] else [each for each in used if each != "mixed"],
                "percentile-list" in options,
            )
            trial.settings, trial.partial = command.settings(_NO_SETTING), not options
            if any(options.get(limit, "0") != "0" for limit in ("rate", "rate-iops")):
                at_a_limited_rate(trial)
        yield trial


def _measure(trial: Trial, jobs: list[Job], used: list[str], every_percentile: bool) -> None:
    values = trial.values = {"mib_s": 0.0, "iops": 0.0}
    for direction in used:
        parts = [job[direction] for job in jobs]
        # "bw" is in whole KiB/s, which on a slow device is few digits.
        kib = sum(
            _number(p["bw_bytes"]) / 1024 if "bw_bytes" in p and p["bw"] < 10**4 else _number(p["bw"])
            for p in parts
        )
        iops = sum(_number(part["iops"]) for part in parts)
        values["mib_s"] += kib / 1024
        values["iops"] += iops
        if direction in ("read", "write"):
            values |= {f"{direction}_mib_s": kib / 1024, f"{direction}_iops": iops}
        # Percentiles of reads and of writes, or of clones, can't be put together.
        prefix = f"{direction}_" if used[1:] else ""
        values |= {f"{prefix}latency_{name}_ms": ms for name, ms in _latencies(parts, every_percentile) if ms}
    if syncs := [
        job["sync"] | {"iops": job["sync"]["total_ios"]}
        for job in jobs
        if job.get("sync", {}).get("total_ios")
    ]:
        values |= {f"sync_latency_{name}_ms": ms for name, ms in _latencies(syncs, every_percentile) if ms}
        trial.cautions.append(_SYNCS_APART)
    trial.group = used[0] if len(used) == 1 else "mixed"
    trial.seconds = max(_number(job[direction]["runtime"]) for job in jobs for direction in used) / 1000
    trial.events = sum(_number(job[direction]["io_bytes"]) for job in jobs for direction in used)


def _latencies(parts: list[Job], every_percentile: bool) -> Iterator[tuple[str, float]]:
    """Of completion, or in all where fio was asked for that. Version 2 has them in microseconds."""
    keys = [key for key in ("clat_ns", "lat_ns", "clat", "lat") if key in parts[0]]
    if not keys:
        return
    key = next((key for key in keys if "percentile" in parts[0][key]), keys[0])
    per_ms = 1e6 if key.endswith("_ns") else 1e3
    if rate := sum(part["iops"] for part in parts):
        yield "avg", sum(_number(part[key]["mean"]) * part["iops"] for part in parts) / rate / per_ms
    yield "max", max(_number(part[key]["max"]) for part in parts) / per_ms
    for which, value in parts[0][key].get("percentile", {}).items() if len(parts) == 1 else ():
        if float(which) in _PERCENTILES or (every_percentile and 0.001 <= float(which) <= 100):
            yield f"p{float(which):g}", _number(value) / per_ms


def _number(value: Any) -> float:
    if not isinstance(value, int | float) or not math.isfinite(value) or not 0 <= value < 1e30:
        raise ValueError(f"{value!r} is no count")
    return float(value)
