"""A runner that times long SQL statements, the client's start included."""

import time

from benchreport.api import Bench, Metric, Options, RegisterRunner, Result, Runner, Test, hookimpl


class SqlOptions(Options):
    load: str
    """Statements that make the data."""
    queries: dict[str, str]
    """The statements to time, by name."""
    timeout: float = 600


class SqlRunner(Runner[SqlOptions]):
    """Times your own SQL."""

    needs_server = True

    def metrics(self) -> dict[str, Metric]:
        return {"seconds": Metric("s", "lower")}

    def tests(self) -> list[Test]:
        return [Test(name, group="queries") for name in self.options.queries]

    def prepare(self, bench: Bench) -> None:
        assert bench.database
        bench.database.query(self.options.load, self.options.timeout)

    def measure(self, bench: Bench, test: Test) -> Result:
        assert bench.database
        began = time.monotonic()
        bench.database.query(self.options.queries[test.name], self.options.timeout)
        return Result({"seconds": time.monotonic() - began})


@hookimpl
def benchreport_runners(register: RegisterRunner) -> None:
    register("sql", SqlRunner)
