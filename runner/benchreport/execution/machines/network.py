"""How a client on another host reaches a server: its address, its port, and the time of a round trip."""

import ipaddress
import itertools
import random
import re
from typing import Any

from benchreport.api import Command, Connection, Host, InputError, MeasurementError, Shell

# Below the ports that the kernel hands to outgoing connections.
_PORTS = range(20_000, 32_768)
_PORTS_IN_USE = "cat /proc/net/tcp /proc/net/tcp6 2>/dev/null; :"
# A handshake takes one round trip, and needs neither ping nor the server's own client.
_HANDSHAKES = """
for _ in {1..20}; do
    began=$EPOCHREALTIME
    exec 3<>"/dev/tcp/$1/$2" || exit
    echo "$began $EPOCHREALTIME"
    exec 3>&-
done
"""
_PATIENCE = 20


def address_for(client: Host[Any], server: Host[Any], name: str) -> str:
    """The one of the server's addresses that the client can be expected to reach."""
    if server.options.listen:
        return str(server.options.listen)
    theirs, its = client.route(), server.route()
    if its and not ipaddress.ip_address(its.there).is_loopback:
        return its.there
    if its and theirs:
        return theirs.here
    raise InputError(f"Set hosts.{name}.listen to the address at which the client's host reaches {name}.")


def free_port(shell: Shell, first: int | None) -> int:
    listening = re.findall(r"(?m)^ *\d+: \w+:(\w{4}) \S+ 0A ", shell.script(_PORTS_IN_USE))
    used = {int(port, 16) for port in listening}
    return next(port for port in itertools.count(first or random.choice(_PORTS)) if port not in used)


def round_trip_ms(shell: Shell, connection: Connection) -> float | None:
    """None where the client's host has no bash 5 to time it with."""
    if not (connection.host and (bash := shell.which("bash"))):
        return None
    argv = [bash, "-c", _HANDSHAKES, "bash", connection.host, str(connection.port)]
    if not (outcome := shell.run(Command(argv, _PATIENCE))).ok:
        raise MeasurementError(
            f"The client's host can't reach the server at {connection.host}, port {connection.port}. Open "
            "the firewall between them, or set hosts.NAME.listen and listen_port for the server's host.",
            outcome.output,
        )
    times = re.findall(r"(?m)^([\d.]+) ([\d.]+)$", outcome.stdout)
    return min((1000 * (float(ended) - float(began)) for began, ended in times), default=None)
