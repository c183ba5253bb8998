"""Logs of Linux's vmstat."""

import re
from array import array

from benchreport.api import Metric, Reader, Reading, SourceFile, Usage

_COLUMNS = {"cs": "cs_s", "us": "user_pct", "sy": "system_pct"}
_METRICS = {
    "cs_s": Metric("switches/s", "lower"),
    "user_pct": Metric("%", "lower"),
    "system_pct": Metric("%", "lower"),
}


class VmstatReader(Reader):
    reads = "a vmstat log"

    def recognises(self, head: str) -> bool:
        return " swpd " in head or ("-reads-" in head and "-writes-" in head)

    def read(self, file: SourceFile) -> Reading:
        samples = {metric: array("d") for metric in _METRICS}
        names: list[str] = []
        since_boot, only_since_boot, damaged = True, 0, []
        for number, line in file.log_lines():
            words = line.split()
            if "swpd" in words and set(_COLUMNS) <= set(words):
                # With -t a time zone follows, over two columns of its own.
                names = [word for word in words[words.index("swpd") - 2 :] if re.fullmatch(r"[a-z]+", word)]
            elif "-reads-" in line and "-writes-" in line and not names:
                raise file.error(
                    number,
                    "this is vmstat -d, with counters for each disk. Record `vmstat 1` and `iostat -x 1`.",
                )
            elif command := re.search(r"\bvmstat( +-[-\w]+)*( +\d+){1,2}\b", line):
                since_boot = not re.search(r" (-\w*y|--no-first)", command[0])
            elif len(words) > 3 and words[0].isdecimal() and words[1].isdecimal():
                row = dict(zip(names, words, strict=False))
                if not names:
                    since_boot = False  # cut from a longer log
                elif not _is_whole(words, len(names)) or not set(_COLUMNS) <= set(row):
                    damaged.append(number)
                elif since_boot:
                    since_boot, only_since_boot = False, number
                else:
                    for column, metric in _COLUMNS.items():
                        samples[metric].append(float(row[column]))
        if damaged:
            more = f", with {len(damaged) - 1} more" if damaged[1:] else ""
            file.warn(f"{file.place(damaged[0])}: this row does not fit the header. It was left out{more}.")
        if not samples["cs_s"]:
            if not only_since_boot:
                return Reading()
            fix = "Record `vmstat 1` for as long as the test runs."
            file.warn(f"{file.place(only_since_boot)}: vmstat's only row is the average since boot. {fix}")
        return Reading(usage=[Usage("vmstat", dict(samples))], metrics=_METRICS)


def _is_whole(words: list[str], width: int) -> bool:
    counts, rest = words[:width], words[width:]
    # A counter that ran backwards has 20 digits.
    sound = all(word.isascii() and word.isdecimal() and len(word) < 16 for word in counts)
    return len(counts) == width and sound and not (rest and rest[0].isdecimal())
