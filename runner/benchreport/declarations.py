"""What plugins declare, as a run stores it. What one leaves open is implied by its names, as in format 1."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from benchreport.api import BuildFacts, Caution, Inspection, Runner, Test, Treatment
from benchreport.results.migration import implied_build, implied_declarations, implied_summary, implied_told
from benchreport.results.model import Caveat, Declarations, TestRole


def declarations(
    runner: Runner[Any], tests: Sequence[Test], treatments: Iterable[Treatment[Any]], factors: Iterable[str]
) -> Declarations:
    """`treatments` and the names of `factors` are those of all the variants."""
    implied = implied_declarations({test.name: test.group for test in tests}, factors)

    def role(test: Test) -> TestRole:
        usual = implied.tests[test.name]
        return TestRole(
            usual.changes_data if test.changes_data is None else test.changes_data,
            usual.twin if test.twin is None else test.twin,
            test.rate,
            test.curve,
            test.description,
        )

    return implied | Declarations(
        tests={test.name: role(test) for test in tests},
        groups=dict(runner.declared_groups),
        factors={name: factor for each in treatments for name, factor in each.declared_factors.items()},
    )


def as_caveat(
    caution: Caution,
    variant: str | None = None,
    round_: int | None = None,
    test: str | None = None,
    threads: int | None = None,
) -> Caveat:
    return Caveat(
        kind=caution.kind,
        text=caution.text,
        told=caution.told or implied_told(caution.kind),
        summary=implied_summary(caution.kind) if caution.summary is None else caution.summary,
        variant=variant,
        round=round_,
        test=test,
        threads=threads,
    )


def build_after(known: BuildFacts | None, found: Inspection) -> BuildFacts | None:
    """A variant's build after one more inspection. Each of its tests may have run another binary."""
    build = found.build or implied_build(found.facts)
    return replace(build, hashes={**known.hashes, **build.hashes}) if build and known else build or known
