"""What runs in an executor's Python worker."""

import gc
import pickle
import queue
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark import Accumulator, Broadcast


@dataclass(frozen=True)
class Failure:
    """Sent like a result, so that Spark neither tries the task again nor buries its message."""

    error: Exception


@dataclass(frozen=True)
class Postbox:
    """An accumulator's rule: gather each task's pickled results in a worker, and on the driver fill the `inbox`."""

    inbox: "queue.SimpleQueue[Any] | None" = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Postbox, ()

    def zero(self, _: list[bytes]) -> list[bytes]:
        return []

    def addInPlace(self, held: list[bytes], messages: list[bytes]) -> list[bytes]:
        for message in messages:
            held.append(message) if self.inbox is None else self.inbox.put(message)
        return held


def run_tasks(
    shipped: "Broadcast[bytes]", postbox: "Accumulator[list[bytes]]", wave: range, partition: int, rows: Iterable[Any]
) -> list[Any]:
    function, first = _load(shipped), wave[partition]
    try:
        for task in range(first, min(first + wave.step, wave.stop)):
            postbox.add([pickle.dumps(list(function(task)))])
    except Exception as error:
        error.add_note(f"In an executor:\n{traceback.format_exc()}")
        postbox.add([pickle.dumps(Failure(error))])
    gc.collect()
    gc.freeze()  # Spark collects garbage after every partition, which over numba's objects takes a tenth of a second
    return list(rows)  # there are none, but Spark keeps a worker only if it has read them all


@lru_cache(1)
def _load(shipped: "Broadcast[bytes]") -> Callable[[int], Iterator[Any]]:
    gc.unfreeze()  # what the last function left can go
    return pickle.loads(shipped.value)
