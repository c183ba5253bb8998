import json
import re

import pytest
from tests.report.profiles import SERVER, profile, profiled

from benchreport.analysis import analyse
from benchreport.analysis.profiles import break_down
from benchreport.errors import InputError
from benchreport.report.charts.flames import Flames
from benchreport.report.post import compose
from benchreport.report.topics import tldr
from benchreport.results.store import read_run
from benchreport.results.writer import store_run

TOP = ("backend", "main", "serve")
FEW = {(*TOP, name): time for name, time in zip(("parse", "plan", "execute"), (20, 30, 50), strict=True)}


def settled(before, after, **options):
    return {
        row.name: row.change for row in break_down(profile(before, after, **options)).functions if row.settled
    }


def why(before, after, **options):
    return " ".join(
        each.text for each in tldr(analyse(profiled(before, after, **options))) if each.kind == "profile"
    )


@pytest.mark.parametrize("stacks", [SERVER, FEW], ids=["many", "few"])
def test_identical_variants_seldom_name_a_function(stacks):
    assert sum(bool(settled(stacks, stacks, seed=seed)) for seed in range(100)) <= 7


def test_new_time_is_found_at_its_size():
    after = SERVER | {(*TOP, "step_9", "check_bounds"): 0.05 * sum(SERVER.values())}
    sizes = [settled(SERVER, after, seed=seed).get("check_bounds", 0) for seed in range(20)]
    assert sizes == pytest.approx([0.05 * sum(SERVER.values())] * 20, rel=0.25)


@pytest.mark.parametrize(
    "moved",
    [
        {"step_1_low": 8},
        {"Table::step_1": 8},
        {"quite_another_name": 8},
        {"step_1": 3, "step_1_compact": 5},
        {"step_1": 3, ("step_1", "no_longer_inlined"): 5},
    ],
    ids=["suffix", "class", "renamed", "split", "outlined"],
)
def test_time_that_only_moved_is_not_new_time(moved):
    after = {stack: time for stack, time in SERVER.items() if stack[-1] != "step_1"}
    after |= {TOP + (key if isinstance(key, tuple) else (key,)): time for key, time in moved.items()}
    assert settled(SERVER, after | {(*TOP, "step_2", "really_new"): 1.5}).keys() == {"really_new"}


def test_the_sentence_names_a_background_task_a_function_or_neither():
    writer = {("walwriter", "main", "flush"): 12}
    assert why(SERVER | writer, SERVER, rounds=6).endswith("in the background task walwriter.")
    assert why(SERVER, SERVER | {(*TOP, "check"): 12}, rounds=6).endswith(" in check.")
    slower = {stack: 1.3 * time for stack, time in SERVER.items() if stack[-1] not in ("step_1", "step_2")}
    assert "spread thinly over many functions" in why(SERVER, SERVER | slower, rounds=6)


def test_a_profile_takes_the_place_of_more_cpu_and_its_graph_has_what_is_gone():
    files = compose(profiled(SERVER | {(*TOP, "step_3", "old;code"): 20}, SERVER, rounds=6))
    (graph,) = (text for name, text in files.items() if name.endswith(".flames.svg"))
    (gone,) = (line for line in graph.splitlines() if " gone" in line)
    assert "old;code: 20." in gone or "old;code: 19." in gone
    assert "µs in 16 → 0 µs in 17" in gone


def test_a_large_profile_is_cut_to_its_limit():
    wide = {
        ("backend", f"{'caller_' * 14}{number % 900}", f"{'function_' * 12}{number}"): 1
        for number in range(5000)
    }
    stored = profile(wide, wide, samples=20_000, rounds=6)
    assert 100_000 < len(stored.model_dump_json()) <= 200_000
    assert sum(frame.before for frame in stored.frames) == 120_000


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored["after"]["ops"].pop(), "a value for each"),
        (lambda stored: stored["after"].update(ops=[0, 0, 0]), "after.ops.0"),
        (lambda stored: stored["frames"].pop(0), "no caller"),
    ],
)
def test_a_damaged_profile_is_refused_by_name(damage, message, tmp_path):
    run = profiled(SERVER, SERVER)
    folder = store_run(tmp_path, run)
    assert read_run(folder).profiles == run.profiles
    (path,) = folder.glob("profiles/*")
    damage(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
        read_run(folder)


def test_a_frame_that_only_wraps_a_call_does_not_split_the_graph():
    wrapped = {(*stack[:2], "launch", "start_backend", *stack[2:]): time for stack, time in SERVER.items()}
    logged = {(*stack[:2], "launch", "start_backend", "serve", "audit", "step_1"): 10 for stack in SERVER}
    graph = Flames(break_down(profile(SERVER, wrapped | logged, rounds=6))).svg()
    assert re.findall(r'class="\w+ (new|gone)".*<text.*>(.*)</text>', graph) == [
        ("new", "audit"),
        ("new", "step_1"),
    ]
