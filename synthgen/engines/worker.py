"""A worker process of the local engine. It reads a function, then task numbers, from its parent's pipe."""

import os
import pickle
import queue
import sys
import threading
import traceback
from enum import Enum, auto
from typing import IO, Any


class Reply(Enum):
    READY = auto()
    RESULT = auto()
    FINISHED = auto()
    FAILED = auto()


def send(pipe: IO[bytes], message: Any) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints stays out of the replies
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    function = pickle.loads(requests.get())
    try:
        send(replies, (Reply.READY, None))
        while True:
            try:
                for result in function(requests.get()):
                    send(replies, (Reply.RESULT, result))
                send(replies, (Reply.FINISHED, None))
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                send(replies, (Reply.FAILED, error))
    except BrokenPipeError:
        os._exit(0)


def _listen(requests: queue.SimpleQueue[Any]) -> None:
    """The pipe closes when the parent ends, even by kill -9, and the worker then ends in the middle of its task."""
    pipe = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)
