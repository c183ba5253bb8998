"""Compares what an experiment asked of a server with what the server says."""

import math
import re

from benchreport.api import Check

_TRUE, _FALSE = {"on", "true", "yes", "1"}, {"off", "false", "no", "0"}
# Values that name an instance or a moment, or that may hold a secret.
_INSTANCE_SETTING = re.compile(
    r"(dir|directory|directories|_file|keyfile|_files|_path|home|socket|host|hostname|address|addresses|port|_user|uuid"
    r"|server_uid|password|_command|conninfo|auth|basename|_index_name|cluster_name|node_name|timestamp|time_?zone"
    r"|^gtid_.*(pos|state|executed|purged|owned)|^ssl_(ca|cert|key)|^relay_log(_index)?|^log_bin_index|^log_error"
    r"|^application_name|^init_connect|^build_id|^version.*|^server_version.*|^innodb_version)$"
)


def is_instance_setting(name: str, value: str) -> bool:
    return bool(_INSTANCE_SETTING.search(name)) and value.lower() not in ("on", "off")


def as_switch(text: str) -> bool | None:
    word = text.lower()
    return True if word in _TRUE else False if word in _FALSE else None


def check_version(asked: str, live: str) -> Check:
    holds = re.match(rf"{re.escape(asked)}(?!\d)", live) is not None
    return Check.that("version", holds, f"Asked for {asked}; the server says {live}.")


def check_setting(
    name: str, asked: str, live: str, numbers: tuple[float, float] | None = None, *, step: float = 0
) -> Check:
    """`numbers` are the two values in one unit, and `step` is how far the server is known to round."""
    detail = f"Asked for {asked or 'nothing'}; the server says {live or 'nothing'}."
    if numbers:
        if math.isclose(*numbers, rel_tol=1e-9):
            return Check(name, "passed", detail)
        return Check(name, "adjusted" if _was_rounded(*numbers, step) else "failed", detail)
    same_switch = as_switch(asked) is not None and as_switch(asked) == as_switch(live)
    return Check.that(name, same_switch or _words(asked) == _words(live), detail)


def _was_rounded(asked: float, live: float, step: float) -> bool:
    """Rounded, and not clamped or ignored: near, and on the grid that sizes are rounded to."""
    if asked == -1:  # "choose for me"
        return True
    if not (asked > 0 and 0.5 <= live / asked <= 2):
        return False
    power_of_two = int(live) & -int(live)
    return abs(live - asked) < max(step, power_of_two if power_of_two >= 512 else 0)


def _words(text: str) -> set[str]:
    return {word.strip().replace("-", " ").replace("_", " ") for word in text.lower().split(",")}
