"""Google Benchmark's JSON."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from benchreport.api import Caution, Metric, Reader, Reading, SourceFile, Trial
from benchreport_plugins.command_lines import without_passwords
from benchreport_plugins.readers.common import (
    MIB,
    SAME_PROCESS,
    TIME_PER_OP,
    decimal,
    json_entries,
    json_number,
)

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
_THREADS = re.compile(r"/threads:([1-9][0-9]{0,8})$")
_AGGREGATE = re.compile(r"_(mean|median|stddev|cv|BigO|RMS)$")
_DEBUG = Caution(
    "debug-build",
    "The Google Benchmark library was a debug build, which may affect timings.",
    summary="The benchmark library was a debug build",
)
_SCALING = Caution(
    "cpu-scaling",
    "CPU frequency scaling was on, which makes timings noisy.",
    summary="CPU frequency scaling was on",
)
_NOT_JSON = re.compile(
    r"^(Benchmark +Time +CPU +Iterations|name,iterations,real_time,cpu_time,)", re.MULTILINE
)

_REAL_TIME_CHANGED = Caution(
    "real-time-changed",
    "Before 1.9.0 the library divided real time by the threads, which is undone here.",
    told="setup",
)
# One machine's clock is reported as it stood at the start.
_LIKE_SPEED = 1.15

Entry = dict[str, Any]


@dataclass
class _Result(Trial):
    context: Entry = field(default_factory=dict)

    @property
    def divides_by_threads(self) -> bool:
        """Releases before 1.8.4 don't say which they are."""
        release = re.match(r"v?(\d{1,4})\.(\d{1,4})", str(self.context.get("library_version", "0.0")))
        return bool(release and (int(release[1]), int(release[2])) < (1, 9))


class GoogleBenchmarkReader(Reader):
    reads = "Google Benchmark's JSON"

    def recognises(self, head: str) -> bool:
        is_json = '"benchmarks"' in head and ('"cpu_time"' in head or '"mhz_per_cpu"' in head)
        return is_json or bool(_NOT_JSON.search(head))

    def read(self, file: SourceFile) -> Reading:
        trials: list[Trial] = []
        for document, entries in json_entries(file, "benchmarks", "name"):
            trials += _process(file, document.get("context"), entries)
        if not trials:
            raise file.error(
                next((number for number, line in file.log_lines() if _NOT_JSON.match(line)), None),
                "it has no result in Google Benchmark's JSON. Run that with --benchmark_out=FILE.json.",
            )
        metrics = TIME_PER_OP | {"items_s": Metric("items/s", "higher")}
        return Reading(trials=trials, metrics=metrics, reconcile=_compare_contexts)


def _process(file: SourceFile, context: Any, entries: list[tuple[int, Entry]]) -> Iterator[Trial]:
    context = context if isinstance(context, dict) else {}
    cautions = [_DEBUG] * (context.get("library_build_type") == "debug")
    cautions += [_SCALING] * (context.get("cpu_scaling_enabled") is True)
    # By name, then by registration, since nothing stops two benchmarks from sharing a name.
    found: dict[str, dict[str, dict[str, list[Trial]]]] = defaultdict(dict)
    for line, entry in entries:
        try:
            name, aggregate = _identify(entry)
            if entry.get("skipped"):
                file.warn(f"{file.name}: {name} skipped itself, so it has no result.")
                continue
            registration = f"{entry.get('family_index')} {entry.get('per_family_instance_index')}"
            if aggregate in ("", "mean"):
                kinds = found[name].setdefault(registration, {"": [], "mean": []})
                kinds[aggregate].append(_trial(file, line, name, entry, context))
            elif aggregate == "stddev":
                for mean in found[name].get(registration, {}).get("mean", [])[-1:]:
                    _add_error(mean, entry)
        except (KeyError, TypeError, ValueError, AttributeError):
            problem = "the result is not as Google Benchmark writes it, with a name and times. Run it again."
            raise file.error(line, problem) from None
    for registrations in found.values():
        for count, kinds in enumerate(registrations.values(), 1):
            trials = kinds[""] or kinds["mean"]
            for trial in trials:
                trial.test += f" #{count}" * (count > 1)
                trial.cautions = cautions + [SAME_PROCESS] * (len(trials) > 1)
                yield trial


def _identify(entry: Entry) -> tuple[str, str]:
    """The benchmark's name, and the statistic if this is not a repetition."""
    name = entry["run_name" if "run_name" in entry else "name"].strip()
    if entry.get("run_type") == "iteration":
        return name, ""
    if "aggregate_name" in entry:
        return name, entry["aggregate_name"]
    # Early releases mark a statistic only by the end of its name.
    if suffix := _AGGREGATE.search(name):
        return name[: suffix.start()], suffix[1]
    return name, "other" if "run_type" in entry else ""


def _add_error(mean: Trial, deviation: Entry) -> None:
    repetitions = json_number(deviation.get("repetitions") or deviation.get("iterations", 0))
    if (time := mean.values.get("us_per_op")) and repetitions:
        spread = json_number(deviation["real_time"]) * _MICROSECONDS[deviation["time_unit"]]
        mean.values["mean_error_pct"] = 100 * spread / time / math.sqrt(repetitions)


def _compare_contexts(trials: Sequence[Trial]) -> None:
    results = [trial for trial in trials if isinstance(trial, _Result)]
    unlike = []
    for name in ("library_version", "library_build_type", "num_cpus", "mhz_per_cpu", "host_name"):
        values = [*dict.fromkeys(str(each.context[name])[:20] for each in results if name in each.context)]
        if name == "mhz_per_cpu" and (speeds := [*filter(None, map(decimal, values))]):
            values = values if max(speeds) > _LIKE_SPEED * min(speeds) else []
        if values[1:]:
            unlike.append(name if name == "host_name" else f"{name} ({', '.join(values[:4])})")
    mixed = len({each.divides_by_threads for each in results}) > 1
    for each in results:
        if mixed and (each.threads or 1) > 1:
            each.cautions.append(_REAL_TIME_CHANGED)
            if each.divides_by_threads and each.values:
                each.values["us_per_op"] *= each.threads or 1
        if unlike:
            summary = f"The runs differ in {', '.join(unlike)}"
            each.cautions.append(
                Caution("context", f"{summary}, which may account for a change.", "early", summary)
            )


def _trial(file: SourceFile, line: int, name: str, entry: Entry, context: Entry) -> Trial:
    threads = _THREADS.search(name)
    trial = _Result(line, _THREADS.sub("", name), metric="us_per_op", context=context)
    trial.threads = int(threads[1]) if threads else 1
    if not trial.test:
        raise ValueError
    if entry.get("error_occurred"):
        message = without_passwords(str(entry.get("error_message", "an error"))[:200])
        trial.fault = f"The benchmark failed: {message.rstrip('.')}."
        return trial
    if not (scale := _MICROSECONDS.get(entry["time_unit"])):
        raise file.error(
            line, f'"{entry["time_unit"][:20]}" is no unit of Google Benchmark\'s. Run it again.'
        )
    trial.values = {
        "us_per_op": json_number(entry["real_time"]) * scale,
        "cpu_us_per_op": json_number(entry["cpu_time"]) * scale,
    }
    if "bytes_per_second" in entry:
        trial.values["mib_s"] = json_number(entry["bytes_per_second"]) / MIB
    if "items_per_second" in entry:
        trial.values["items_s"] = json_number(entry["items_per_second"])
    return trial
