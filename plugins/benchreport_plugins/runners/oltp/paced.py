"""A sysbench process that stays connected and works only in the turns that it is given."""

import re
import time
from collections.abc import Callable
from dataclasses import replace

from benchreport.api import MeasurementError, Outcome, Paced, Process, Result
from benchreport_plugins.sysbench.output import Report
from benchreport_plugins.sysbench.validity import require_success, require_summary

_ANSWER = re.compile(r"ready|turn (\d+) ([\d.]+) ([\d.]+)")
# Threads finish a turn one by one, which must be a small part of it.
_EVENTS_PER_THREAD = 20


class PacedSysbench(Paced):
    """Speaks to lua/benchreport_paced.lua. `conclude` turns its report into the test's result."""

    def __init__(
        self,
        process: Process,
        threads: int,
        seconds: float,
        patience: float,
        conclude: Callable[[Report, Outcome], Result],
    ) -> None:
        self.pid, self.seconds = process.pid, seconds
        self._process, self._threads, self._patience, self._conclude = process, threads, patience, conclude
        self._printed: list[str] = []
        self._partial = ""
        # (seconds, events)
        self._turns: list[tuple[float, int]] = []
        self._asked = self._shortest = 0.0
        self._answers()

    def go(self, seconds: float) -> None:
        self._asked = max(seconds, self._shortest)
        self._process.send(f"{len(self._turns):10d} {round(self._asked * 1e6):12d}\n" * self._threads)

    def wait(self) -> float:
        worked = [answer for answer in self._answers() if int(answer[1])]
        seconds = max(float(answer[3]) for answer in worked) - min(float(answer[2]) for answer in worked)
        events = sum(int(answer[1]) for answer in worked)
        self._turns.append((seconds, events))
        if self._threads > 1:
            self._shortest = min(_EVENTS_PER_THREAD * self._threads * seconds / events, self.seconds / 4)
        return seconds

    def finish(self) -> Result:
        self._process.close_input()
        outcome = self._whole(self._process.wait(self._patience) or self._process.kill(timed_out=True))
        report = require_summary(outcome)
        seconds, events = map(sum, zip(*self._turns, strict=True))
        if report.events != events:
            raise MeasurementError(
                f"sysbench counted {report.events:.0f} events, and its turns {events}.", outcome.output
            )
        # Its own clock ran through the other variants' turns too.
        report.fields["time elapsed"] = seconds
        queries = report.fields.get("queries", 0) / events
        report.intervals = [(second, round(rate * queries, 2)) for second, rate in self._event_rates()]
        note = f"# Worked for {seconds:.6f} s in {len(self._turns)} turns. Times above include the waits.\n"
        result = self._conclude(report, replace(outcome, stdout=outcome.stdout + note))
        return replace(result, turns=self._turns)

    def _answers(self) -> list[re.Match[str]]:
        """One from each thread."""
        answers: list[re.Match[str]] = []
        deadline = time.monotonic() + self._asked + self._patience
        while len(answers) < self._threads:
            text = self._process.read(self._asked + 0.2)
            *lines, self._partial = (self._partial + text).split("\n")
            for line in lines:
                if answer := _ANSWER.fullmatch(line):
                    answers.append(answer)
                else:
                    self._printed.append(line)
                    # One thread has died, and the rest would wait for their next turn for ever.
                    if "FATAL:" in line:
                        self._process.close_input()
            ended = None if text else self._process.wait(0)
            if ended or (len(answers) < self._threads and time.monotonic() > deadline):
                outcome = self._whole(ended or self._process.kill(timed_out=True))
                require_success(outcome)
                raise MeasurementError("sysbench ended before its test was over.", outcome.output)
        return answers

    def _whole(self, outcome: Outcome) -> Outcome:
        return replace(outcome, stdout="\n".join([*self._printed, self._partial + outcome.stdout]))

    def _event_rates(self) -> list[tuple[float, float]]:
        """For each second of its own time."""
        rates: list[tuple[float, float]] = []
        worked = since = counted = 0.0
        for seconds, events in self._turns:
            worked, counted = worked + seconds, counted + events
            if int(worked) > int(since):
                rates.append((int(worked), counted / (worked - since)))
                since, counted = worked, 0
        return rates
