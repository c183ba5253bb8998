"""The test files: room for them, and their place in the page cache."""

from benchreport.api import MeasurementError, Workspace

# Extents, the journal and the logs of the run need some too.
_HEADROOM = 1.05
_HEADROOM_BYTES = 8 * 2**20

# Unlike drop_caches, this needs no root and leaves other files alone.
_EVICT = 'for file in "$1"/test_file.*; do dd if="$file" iflag=nocache count=0 2>/dev/null; done; :'
_LOAD = 'cat -- "$1"/test_file.* >/dev/null'
# Synced, so that freeing the blocks doesn't land in a test.
_REMOVE = 'rm -f -- "$1"/test_file.* && { sync -f "$1" 2>/dev/null || sync; }'


def require_room(workspace: Workspace, size: int) -> None:
    table = workspace.shell.script('cd -- "$1" && stat -f -c "%a %S" .', workspace.setup.workdir)
    blocks, block_size = map(int, table.split())
    free, needed = blocks * block_size, size * _HEADROOM + _HEADROOM_BYTES
    if free < needed:
        raise MeasurementError(
            f"The test files need {needed / 2**20:,.0f} MiB, and only {free / 2**20:,.0f} MiB is free. "
            "Lower workload.size, or give the host a larger scratch folder or device."
        )


def evict(workspace: Workspace, timeout: float) -> None:
    workspace.shell.script(_EVICT, workspace.setup.workdir, timeout=timeout)


def load(workspace: Workspace, timeout: float) -> None:
    workspace.shell.script(_LOAD, workspace.setup.workdir, timeout=timeout)


def remove(workspace: Workspace, timeout: float) -> None:
    workspace.shell.script(_REMOVE, workspace.setup.workdir, timeout=timeout)
