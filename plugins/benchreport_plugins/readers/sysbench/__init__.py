"""Logs of sysbench 0.4 to 1.1."""

from benchreport.api import Reader, Reading, SourceFile

_PHRASES = (
    "Running the test with following options",
    "multi-threaded system evaluation benchmark",
    " LuaJIT 2.",
    "SQL statistics:",
    "OLTP test statistics:",
    "General statistics:",
    "Test execution summary:",
    "fsync: IOPS=",
    "] thds: ",
)


class SysbenchReader(Reader):
    reads = "a sysbench log"

    def recognises(self, head: str) -> bool:
        return any(phrase in head for phrase in _PHRASES)

    def read(self, file: SourceFile) -> Reading:
        from benchreport_plugins.readers.sysbench.split import split_runs
        from benchreport_plugins.readers.sysbench.trials import as_trials

        return Reading(trials=list(as_trials(split_runs(file.log_lines()), file.hints.test)))
