"""Tests on which a duet did not hold."""

from benchreport.results.model import RunInfo

BROKEN = "the duet did not hold"


def broken_duets(info: RunInfo) -> set[tuple[str, str, int | None]]:
    """By variant, test and threads. The rounds that did hold are a biased few, so they count for nothing."""
    if info.schedule != "duet":
        return set()
    return {(f.variant, f.test, f.threads) for f in info.failures if f.kind == "check" and f.test is not None}
