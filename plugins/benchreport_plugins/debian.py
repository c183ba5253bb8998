"""Debian packages unpacked into the host's cache: no root is needed, and no service is started."""

from benchreport.api import Command, MeasurementError, Shell

_UNPACK = """
set -e
cache=${XDG_CACHE_HOME:-$HOME/.cache}/benchreport/debian
folder=$cache/$(echo "$1" | tr -c 'a-z0-9.\\n' -)
if [ ! -d "$folder" ]; then
    mkdir -p "$cache"
    draft=$(mktemp -d "$cache/draft.XXXXXX")
    trap 'rm -rf "$draft"' EXIT
    cd "$draft"
    apt-get download -qq "$1" >&2
    dpkg -x ./*.deb files
    mv -T files "$folder" || [ -d "$folder" ]
fi
find "$folder" -name '*.so*'
"""


def unpacked_libraries(shell: Shell, package: str, otherwise: str) -> list[str]:
    """The shared libraries in NAME or NAME=VERSION. `otherwise` is the cure if it can't be had."""
    # The user's proxy is in their environment.
    outcome = shell.run(Command(["sh", "-c", _UNPACK, "sh", package], 600, inherit_env=True))
    if not outcome.ok:
        raise MeasurementError(f"{package} could not be fetched. {otherwise}", outcome.output)
    return outcome.stdout.splitlines()
