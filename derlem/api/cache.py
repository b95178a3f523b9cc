"""A thread-safe cache for values that are slow to compute, such as loaded models."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any


class LruCache:
    """Keeps the `max_size` most recently used values. A key must include every input of its value."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self.lock = threading.RLock()

    def get(self, key: Hashable) -> Any:
        """None if there is no such key."""
        with self.lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: Any) -> None:
        with self.lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._max_size:
                self._values.popitem(last=False)

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self.lock:
            value: Value = self._values[key] if key in self._values else compute()
            self.put(key, value)
            return value
