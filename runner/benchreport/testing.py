"""For plugin authors' tests."""

from pathlib import Path

from benchreport.execution.executor import Executor
from benchreport.execution.progress import Progress
from benchreport.experiment.loader import load_experiment
from benchreport.registry import load_registry
from benchreport.results.model import Run
from benchreport.results.store import read_run


def run_experiment(site: Path, experiment: str, *plugins: object) -> Run:
    """Run an experiment's TOML in the folder `site`, with these plugin modules beside the installed ones."""
    path = site / "experiment.toml"
    path.write_text(experiment)
    loaded = load_experiment(str(path), load_registry(*plugins))
    folder, _ = Executor(site, loaded, Progress()).run(resume=False)
    return read_run(folder)
