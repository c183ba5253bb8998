"""hyperfine's scans of parameters: the commands are the rivals, and the values are the tests."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from benchreport.api import Trial


def apply_parameters(trials: Sequence[Trial]) -> None:
    """Their settings are their parameters. Only those that make tests stay."""
    if not trials:
        return
    # By the parameters' values: the commands, in their order.
    commands: dict[object, dict[str, None]] = defaultdict(dict)
    for trial in trials:
        commands[*trial.settings.items()][trial.test] = None
    varied = [name for name in trials[0].settings if len({t.settings.get(name) for t in trials}) > 1]
    counts = {len(each) for each in commands.values()}
    # With one command and one parameter, the values are what is compared.
    if len(counts) > 1 or (counts == {1} and len(varied) < 2):
        for trial in trials:
            trial.settings = {}
        return
    rivals = _rivals(commands.values())
    if counts == {1} and (choosing := _choosing_the_program(trials, varied)):
        rivals = {trial.test: _program(trial) for trial in trials}
        varied = [name for name in varied if name not in choosing]
    for trial in trials:
        trial.rival = rivals[trial.test]
        trial.settings = {name: value for name, value in trial.settings.items() if name in varied}


def _rivals(commands: Iterable[Collection[str]]) -> dict[str, str]:
    """By command: the words that it has with every value."""
    rivals: dict[str, str] = {}
    for number, forms in enumerate(zip(*commands, strict=True), 1):
        words = [form.split() for form in forms]
        common = " ".join(word for word in words[0] if all(word in others for others in words))
        taken = not common or common in rivals.values()
        rivals |= dict.fromkeys(forms, f"{common} #{number}".strip() if taken else common)
    return rivals


def _choosing_the_program(trials: Sequence[Trial], parameters: Sequence[str]) -> list[str]:
    programs = len({*map(_program, trials)})
    return [
        name
        for name in parameters
        if programs > 1 and len({(_program(trial), trial.settings.get(name)) for trial in trials}) == programs
    ]


def _program(trial: Trial) -> str:
    return trial.test.split(" ")[0]
