"""The browser tabs that are open on one server, so that each is offered other records."""

import time
from collections.abc import Sequence
from threading import Lock
from typing import Any

_TAB_TIMEOUT_SECONDS = 5.0  # a tab polls twice a second, or once a second in the background


class TabRegistry:
    def __init__(self) -> None:
        self._tabs: dict[str, tuple[float, Sequence[str]]] = {}  # last request time and reserved keys, by tab id
        self._lock = Lock()

    def update(self, tab_id: str, reserved_keys: Sequence[str]) -> dict[str, Any]:
        """Record that `tab_id` is open and shows `reserved_keys`.

        Return its `index` among the open tabs, their `count`, and the item keys `reserved` by the others.
        """
        now = time.monotonic()
        with self._lock:
            self._tabs[tab_id] = (now, reserved_keys)
            self._tabs = {name: tab for name, tab in self._tabs.items() if now - tab[0] < _TAB_TIMEOUT_SECONDS}
            reserved = [key for name, (_, keys) in self._tabs.items() if name != tab_id for key in keys]
            return {"index": list(self._tabs).index(tab_id), "count": len(self._tabs), "reserved": reserved}
