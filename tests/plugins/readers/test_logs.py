"""The files in logs/ are real output of each program."""

import gzip
import json
import math
import os
import random
import re
from pathlib import Path

import pytest
from tests.running import published_text, values

from benchreport.errors import InputError

HERE = Path(__file__).parent
LOGS = {path.stem: path.read_text() for path in sorted((HERE / "logs").iterdir())}
LOGS["oltp"] = OLTP = (HERE.parent / "sysbench/1.0.txt").read_text()
LOGS["oltp-1.1"] = (HERE.parent / "sysbench/1.1.txt").read_text()
LOGS["fileio-1.1"] = (HERE.parent / "fileio/1.1.txt").read_text()
AGAIN = OLTP.replace("8176.25", "8200.00")
# The same run, laid out as releases before 1.0 did.
LOGS["oltp-0.5"] = """\
sysbench 0.5:  multi-threaded system evaluation benchmark

Running the test with following options:
Number of threads: 1
Threads started!

OLTP test statistics:
    queries performed:
        read:                            17192
        write:                           4912
        other:                           2456
        total:                           24560
    transactions:                        1228   (408.95 per sec.)
    read/write requests:                 22104  (7361.13 per sec.)
    other operations:                    2456   (817.90 per sec.)
    ignored errors:                      0      (0.00 per sec.)

General statistics:
    total time:                          3.0028s
    total number of events:              1228
    response time:
         min:                                  0.83ms
         avg:                                  2.44ms
         max:                                  6.57ms
         approx.  99 percentile:               3.30ms

Threads fairness:
    events (avg/stddev):           1228.0000/0.00
    execution time (avg/stddev):   2.9959/0.00
"""


@pytest.mark.parametrize(
    ("log", "test", "threads", "expected"),
    [
        ("oltp", "read-write", 1, {"qps": 8176.25, "tps": 408.81, "latency_p95_ms": 3.30}),
        ("oltp-1.1", "read-write", 1, {"qps": 9089.69, "tps": 454.48}),
        ("oltp-0.5", "read-write", 1, {"qps": 24560 / 3.0028, "latency_p99_ms": 3.30}),
        ("fileio-1.1", "rndrw-4K", 1, {"mib_s": 13.31 + 8.87, "iops": 3407.57 + 2271.71}),
        ("sysbench-cpu", "cpu", 1, {"ops_s": 4137.62}),
        ("sysbench-memory", "memory-write-1K", 1, {"mib_s": 5911.98}),
        ("pgbench", "select-only", 2, {"tps": 36383.398873, "latency_avg_ms": 0.052}),
        ("db_bench", "readrandom", None, {"ops_s": 542402, "mib_s": 60}),
        ("fio", "mixed", None, {"read_mib_s": 35116 / 1024, "iops": 8779.220779 + 8774.225774}),
        ("vmstat", "vmstat", None, {"cs_s": (293 + 306 + 19707) / 3, "samples": 3}),
        ("iostat", "iostat vda", None, {"write_mib_s": 32036 / 1024 / 3, "samples": 3}),
    ],
)
def test_a_log_is_known_by_its_content(read_files, log, test, threads, expected):
    run, _ = read_files({"a.dat": LOGS[log]})
    assert {metric: values(run, metric)["a", test, threads, 1] for metric in expected} == pytest.approx(
        expected, rel=1e-4
    )


SAVED = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "Markdown": lambda text: f"# Results\n\nAs promised:\n\n```\n{text}```\n",
    "pasted from a page": lambda text: text.replace(" ", "\u00a0"),
    "prompts": lambda text: f"ann@db7:~$ ./go.sh\n{text}ann@db7:~$ exit\n",
    "timestamps": lambda text: re.sub(r"(?m)^(?=.)", "2025-03-31 10:00:00 ", text),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_log_as_people_save_it_reads_like_a_clean_one(read_files, form):
    for name, text in LOGS.items():
        clean, saved = (read_files({"a.log": each})[0].measurements for each in (text, SAVED[form](text)))
        assert saved == clean, name


def test_fios_keys_may_be_in_any_order(read_files):
    by_jq = json.dumps(json.loads(LOGS["fio"]), sort_keys=True, indent=2)
    assert (
        read_files({"a.json": by_jq})[0].measurements == read_files({"a.json": LOGS["fio"]})[0].measurements
    )


def test_a_bad_run_gives_no_numbers_and_its_neighbours_are_kept(read_files):
    fatal = OLTP.replace("SQL statistics", "FATAL: Lost connection\nSQL statistics").replace(
        "8176.25", "9.99"
    )
    run, warnings = read_files({"a.log": OLTP + fatal + OLTP[:500] + "\n" + AGAIN})
    assert list(values(run).values()) == [8176.25, 8200]
    assert re.search(r"a.log, line \d+: sysbench stopped with FATAL: Lost connection", warnings)
    assert "truncated" in warnings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (OLTP.partition("General statistics")[0], r"a.log, line \d+: The run is truncated"),
        (LOGS["pgbench"].partition("tps =")[0], r"a.log, line \d+"),
        (LOGS["fio"].replace('"error" : 0', '"error" : 28'), "failed with error 28"),
        (LOGS["fio"][:3000], "a.log"),
        ("Dear all,\nit is fast.\n", "no reader recognises"),
    ],
    ids=["sysbench", "pgbench", "fio error", "fio cut", "prose"],
)
def test_a_file_with_no_good_run_is_refused(read_files, content, message):
    with pytest.raises(InputError, match=message):
        read_files({"a.log": content})


def test_runs_repeat_each_other_only_if_their_settings_agree_and_are_never_paired(read_files):
    run, _ = read_files({"a.log": OLTP + AGAIN})
    assert [round_ for *_, round_ in values(run)] == [1, 2]
    assert {row.schedule for row in run.measurements} == {"unpaired"}

    commands = [f"$ sysbench oltp_read_write --table-size={rows} run\n" for rows in (10, 20)]
    run, warnings = read_files({"a.log": commands[0] + OLTP + commands[1] + AGAIN})
    assert [key[1::2] for key in values(run)] == [(f"read-write table-size={rows}", 1) for rows in (10, 20)]
    assert "differ in table-size" in warnings


def test_a_thread_count_is_never_guessed(read_files):
    summary = {"a.log": OLTP[OLTP.index("SQL statistics") :]}
    run, warnings = read_files(summary)
    assert [threads for _, _, threads, _ in values(run)] == [None]
    assert "--threads" in warnings
    assert [threads for _, _, threads, _ in values(read_files(summary, threads=8)[0])] == [8]


def test_a_limited_rate_and_a_forced_shutdown_are_flagged(read_files):
    limited = OLTP.replace("Report intermediate", "Target transaction rate: 400/sec\nReport intermediate")
    forced = OLTP.replace(
        "SQL stat", "FATAL: The --max-time limit has expired, forcing shutdown...\nSQL stat"
    )
    run, _ = read_files({"a.log": limited, "b.log": forced})
    assert {("a", "rate-limited"), ("b", "forced-shutdown")} <= {
        (n.variant, n.kind) for n in run.info.notices
    }


def test_a_pattern_takes_names_from_paths_and_monitors_join_their_test(read_files):
    files = {"r/8.10/mix.1.2.log": OLTP, "r/8.9/mix.1.2.log": AGAIN}
    files |= {"r/8.10/mix.1.2.vmstat": LOGS["vmstat"], "r/8.10/mix.1.2.iostat": LOGS["iostat"]}
    run, _ = read_files(files, "r", pattern="{variant}/{test}.{threads}.{round}.*", cpus=2)
    assert values(run) == {("8.9", "mix", 1, 2): 8200, ("8.10", "mix", 1, 2): 8176.25}
    assert [variant.name for variant in run.info.variants] == ["8.9", "8.10"]
    costs = {"cs_per_op": 20306 / 3, "write_kib_per_op": 32036 / 3, "cpu_us_per_op": 128 / 300 * 2e6}
    for metric, per_second in costs.items():
        assert values(run, metric) == {("8.10", "mix", 1, 2): pytest.approx(per_second / 8176.25)}


def test_monitors_are_read_by_column_name_in_any_locale(read_files):
    def means(text):
        return read_files({"a.log": text})[0].measurements

    assert means(re.sub(r"(?<=\d)\.(?=\d\d\b)", ",", LOGS["iostat"])) == means(LOGS["iostat"])
    lines = LOGS["vmstat"].splitlines(keepends=True)
    assert means("".join([*lines[:4], *lines[:2], *lines[4:]])) == means(LOGS["vmstat"])
    swapped = means(LOGS["vmstat"].replace(" in   cs ", " cs   in "))
    assert swapped[0].value == pytest.approx((368 + 359 + 12676) / 3)


def test_an_import_keeps_no_password_and_says_whose_results_they_are(benchreport, tmp_path):
    prompt = "ann@db7:~$ sysbench oltp_read_write --mysql-password='hunter 2' --mysql-host=db7.corp run\n"
    (tmp_path / "a.log").write_text(prompt + OLTP)
    (tmp_path / "b.log").write_text(prompt + AGAIN)
    done = benchreport("import", "a.log", "b.log", "--title=T", "--credit=The lab", "--date=2020-02-03")
    assert done.returncode == 0, done.stderr
    text = published_text(tmp_path)
    assert not re.search("hunter|db7|ann@", text)
    assert "--mysql-password=<password>" in text
    post = (tmp_path / done.stdout.strip()).read_text()
    assert all(words in post for words in ("The lab", "2020-02-03", "unverified"))


PIECES = [
    "",
    "\n",
    " ",
    "-",
    "0",
    "nan",
    "inf",
    "1e999",
    "9" * 400,
    ",",
    ".",
    ":",
    "(",
    '"',
    "{",
    "}",
    "\0",
    "²",
]


TRIES = int(os.environ.get("FUZZ", "60"))


def numbers_in(text):
    return {float(each) for each in re.findall(r"\d+(?:\.\d+)?(?:e\d+)?", text)}


@pytest.mark.parametrize("log", LOGS)
def test_stray_lines_and_spaces_change_nothing(read_files, log):
    generator, clean = random.Random(log), read_files({"a.log": LOGS[log]})[0].measurements
    for _ in range(TRIES // 3):
        lines = [line + generator.choice(["", " ", "\t", "\r"]) for line in LOGS[log].splitlines()]
        # JSON has no room for another program's line.
        places = [0, len(lines)] if log == "fio" else range(len(lines) + 1)
        for place in sorted(generator.sample(places, 2), reverse=True):
            lines.insert(place, "cron said " + "".join(generator.choices(PIECES, k=4)).replace("\0", ""))
        assert read_files({"a.log": "\n".join(lines) + "\n"})[0].measurements == clean


@pytest.mark.parametrize("log", LOGS)
def test_what_is_read_from_a_damaged_log_is_in_it(read_files, log):
    generator, read = random.Random(log), 0
    clean = read_files({"a.log": LOGS[log]})[0].measurements
    # The others are sums, means, or in another unit.
    printed = {row.metric for row in clean} - {
        r.metric for r in clean if r.value not in numbers_in(LOGS[log])
    }
    for attempt in range(TRIES):
        words = re.split(r"(\s+|\d[\d.]*)", LOGS[log])
        numbers = [place for place, word in enumerate(words) if word[:1].isdigit()]
        # Every other log only has a wrong number, since JSON survives little else.
        words[generator.choice(numbers)] = str(generator.choice([0, 7, 10**12]))
        for _ in range(attempt % 2 * generator.randint(1, 4)):
            start = generator.randrange(len(words))
            length = generator.choice([1, 1, 1, 5, 50])
            words[start : start + length] = [generator.choice([*PIECES, generator.choice(words)])]
        text = "".join(words)
        try:
            run, _ = read_files({"a.log": text})
        except InputError:
            continue
        read += 1
        for row in run.measurements:
            assert 0 <= row.value < math.inf
            if row.metric in printed and row.value not in (found := numbers_in(text)):
                # A rate whose own line is lost is a count ÷ a time.
                assert any(math.isclose(row.value * time, n) for n in found for time in found if n), (
                    row,
                    text,
                )
    assert read > TRIES / 10
