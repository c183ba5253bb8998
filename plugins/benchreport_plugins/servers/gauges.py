"""What the SQL servers tell of themselves under the same names."""

from benchreport.api import Gauge

MIB = 2**20
LOG_WRITTEN = Gauge("log written", "MiB/s", "flow")
DIRTY_PAGES = Gauge("dirty pages", "MiB")
TABLE_SIZE = Gauge("table size", "MiB", "size", notable=1)
INDEX_SIZE = Gauge("index size", "MiB", "size", notable=1)
CHECKPOINT, LOG_SWITCH = "checkpoint", "log switch"
# As `Database.watch_vitals` asks.
PATIENCE = 0.5
