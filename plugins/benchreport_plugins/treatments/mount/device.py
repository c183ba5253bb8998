"""The scratch device, and every reason not to format it."""

import re
import secrets
import uuid
from collections import defaultdict
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from benchreport.api import Problem
from benchreport_plugins.root import Root

LABEL = "benchreport"
# The label alone is one that a user might give to a disk of their own.
_UUID_PREFIX = "be9c4e90"


def new_uuid() -> str:
    return str(uuid.UUID(_UUID_PREFIX + secrets.token_hex(12), version=4))


class Node(NamedTuple):
    """A line of lsblk."""

    name: str
    kind: str
    number: str
    read_only: str
    size: str
    model: str
    mount_point: str


class Signature(NamedTuple):
    """A line of wipefs."""

    offset: str
    uuid: str
    label: str
    kind: str

    @property
    def is_ours(self) -> bool:
        return self.label == LABEL and self.uuid.startswith(_UUID_PREFIX)


@dataclass(frozen=True)
class Device:
    path: str
    itself: Node
    # Its partitions, and the volumes and arrays that are built on it.
    dependants: list[Node]
    signatures: list[Signature]
    holders: list[str]
    openers: list[str]

    @property
    def is_ours(self) -> bool:
        """Left by a run that could not clean up, or held by one that is going on."""
        return bool(self.signatures) and all(signature.is_ours for signature in self.signatures)

    @property
    def description(self) -> str:
        node = self.itself
        kind = {"part": "partition", "lvm": "LVM volume", "loop": "loop device"}.get(node.kind, node.kind)
        return " ".join(filter(None, [f"{int(node.size) / 2**30:,.1f} GiB", node.model, kind]))

    def refusal(self) -> Problem | None:
        if use := self._use():
            return Problem(f"{self.path} is in use: {use}.", "Name a device that nothing uses.")
        if self.itself.read_only != "0":
            return Problem(f"{self.path} is read-only.", "Name a device that can be written.")
        found = [_described(signature) for signature in self.signatures if not signature.is_ours]
        if found or self.dependants:
            return Problem(
                f"{self.path} holds {found[0] if found else 'partitions'}, which benchreport did not make.",
                "If it is the right device and nothing on it is needed, erase it with `wipefs --all`.",
            )
        return None

    def _use(self) -> str | None:
        for node in [self.itself, *self.dependants]:
            subject = "it" if node is self.itself else node.name
            if node.mount_point:
                role = "swap" if node.mount_point == "[SWAP]" else f"mounted on {node.mount_point}"
                return f"{subject} is {role}"
        holders = [node.name for node in self.dependants if node.kind != "part"] + self.holders
        if holders:
            return f"{holders[0]} is built on it"
        return f"{self.openers[0]} has it open" if self.openers else None


def survey(root: Root, path: str) -> Device | None:
    """None if it is not a block device."""
    script = files(__package__).joinpath("survey.sh").read_text()
    found = defaultdict(list)
    for line in root.require(f"examine {path}", script, path, timeout=180).splitlines():
        name, _, value = line.partition("=")
        found[name].append(value)
    if not found["node"]:
        return None
    itself, *dependants = (Node(*map(_unescaped, line.split(" "))) for line in found["node"])
    signatures = [
        Signature(*map(_unescaped, line.split(","))) for line in found["signature"] if line[0] != "#"
    ]
    return Device(path, itself, dependants, signatures, found["holder"], found["opener"])


def _unescaped(field: str) -> str:
    raw = re.sub(rb"\\x([0-9a-f]{2})", lambda found: bytes([int(found[1], 16)]), field.encode())
    return raw.decode(errors="replace").strip()


def _described(signature: Signature) -> str:
    if signature.kind in ("dos", "gpt", "PMBR"):
        return "a partition table"
    return f"data of type {signature.kind}"
