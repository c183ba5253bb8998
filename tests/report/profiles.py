"""Simulated profiles."""

from collections import Counter
from dataclasses import replace

import numpy as np
from tests.report.runs import simulate

from benchreport.execution.record.profiles import Reading, condense
from benchreport.execution.record.scrubber import Scrubber

# Microseconds per operation, by stack.
SERVER = {("backend", "main", "serve", f"step_{number}"): 8 / number for number in range(1, 200)}


def profile(before, after, *, seed=0, rounds=3, samples=3000, noise=0.04, cell=("b", "a", "t", None)):
    """Each start and each function has noise of its own, and each round the host's."""
    random, pairs = np.random.default_rng(seed), []
    for _ in range(rounds):
        host, pair = random.lognormal(0, 0.15), []
        for stacks in (before, after):
            times = np.array([*stacks.values()]) * host * random.lognormal(0, noise / 2)
            times *= random.lognormal(0, noise, len(times))
            reading = Reading(seconds=1, looks=0, ops=1e6 / times.sum())
            counts = random.multinomial(samples, times / times.sum()).tolist()
            reading.stacks = +Counter(dict(zip(stacks, counts, strict=True)))
            for frames, share in zip(stacks, times / times.sum(), strict=True):
                reading.tasks[frames[0]] += share
            pair.append(reading)
        pairs.append(tuple(pair))
    return condense(cell, pairs, "turns", sum(before.values()), Scrubber())


def profiled(before, after, **options):
    """A run of 16 and 17 whose first test changes as these stacks say, with its profile."""
    ratio = sum(before.values()) / sum(after.values())
    test = simulate().info.tests[0]
    run = simulate(effect=lambda variant, name, *_: ratio if (variant, name) == ("17", test.name) else 1)
    return replace(
        run, profiles=[profile(before, after, cell=("17", "16", test.name, test.threads), **options)]
    )
