"""What a plugin module needs to implement the hooks in `benchreport.hookspecs`."""

from collections.abc import Callable
from typing import Any

import pluggy

from benchreport.api.host import Host
from benchreport.api.reader import Reader
from benchreport.api.runner import Runner
from benchreport.api.server import Server
from benchreport.api.treatment import Treatment

hookimpl = pluggy.HookimplMarker("benchreport")

RegisterRunner = Callable[[str, type[Runner[Any]]], None]
RegisterServer = Callable[[str, type[Server[Any]]], None]
RegisterTreatment = Callable[[str, type[Treatment[Any]]], None]
RegisterHost = Callable[[str, type[Host[Any]]], None]
RegisterReader = Callable[[str, type[Reader]], None]
