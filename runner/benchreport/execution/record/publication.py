"""What a run publishes of its experiment: the table, a reader's copy of it, and the workload's files."""

from typing import NamedTuple

from benchreport.api import content_hash
from benchreport.errors import InputError
from benchreport.execution.record.scrubber import Scrubber
from benchreport.experiment.marks import marked
from benchreport.experiment.resolved import readers_form
from benchreport.experiment.schema import Experiment, Table
from benchreport.results.model import InputFile, RunInfo


class Publication(NamedTuple):
    experiment: Table
    # With the names of its files, and with its marks.
    to_repeat: Table
    inputs: list[InputFile]

    def enter(self, info: RunInfo) -> None:
        info.experiment, info.inputs = self.experiment, self.inputs
        info.experiment_to_repeat = self.to_repeat if self.to_repeat != self.experiment else None


def publication_of(experiment: Experiment, scrubber: Scrubber, public: Table) -> Publication:
    files: dict[str, InputFile] = {}
    for each in experiment.inputs:
        for file in each.published:
            _require_no_secret(experiment, scrubber, file)
            files[file.name] = file
        if not each.mark:
            path, name = each.given.path, scrubber.clean_table(each.name)
            name += "/" if path.is_dir() else ""
            files[name] = InputFile(name=name, sha256=content_hash(path))
    shown = [*experiment.marks.public, *(each.name for each in experiment.inputs if each.mark)]
    # Or the mark on a path would pass to a private file that a reader gets under that name.
    private = {each.name for each in experiment.inputs if not each.mark}
    to_repeat = marked(scrubber.clean_table(readers_form(experiment), kept=shown), {*shown} - private)
    return Publication(public, to_repeat, list(files.values()))


def _require_no_secret(experiment: Experiment, scrubber: Scrubber, file: InputFile) -> None:
    """Taking it out would publish another file than the one that was measured."""
    if scrubber.line_with_secret(file.name):
        place = "the name of a public file"
    elif line := scrubber.line_with_secret(file.text or ""):
        place = f"line {line} of the public file {file.name}"
    else:
        return
    raise InputError(
        f"{experiment.source}: {place} holds a secret, a password or a withheld value of env. "
        "Take that out, or remove the file's mark. A harmless value of env can be marked as public."
    )
