"""Everything on a site that depends on one run."""

from pathlib import Path

from benchreport.report.bundle import write_post
from benchreport.report.series import update_series


def publish(site: Path, folder: Path) -> Path:
    """Write a run's post and bring the series up to date. Gives the post's index.md."""
    post = write_post(site, folder)
    update_series(site)
    return post
