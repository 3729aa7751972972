"""Record batches as Flight's `FlightData` messages, the one kind that pyarrow does not serialise by itself."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa

from synthgen.serve.limits import MESSAGE_BYTES

HEADER_FIELD, BODY_FIELD = 2, 1000  # of FlightData, in Flight.proto


def flight_data(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """The schema, then each batch in pieces, with dictionaries where Arrow's stream writer puts them."""
    sink = io.BytesIO()
    writer = pa.ipc.new_stream(sink, schema)

    def written(batch: pa.RecordBatch) -> list[bytes]:
        writer.write_batch(batch)
        stream = sink.getvalue()
        sink.seek(0)
        sink.truncate()
        return [_message(message) for message in pa.ipc.MessageReader.open_stream(stream)]

    yield from written(pa.RecordBatch.from_pylist([], schema))
    for batch in batches:
        rows = max(len(batch) * MESSAGE_BYTES // max(batch.nbytes, 1), 1)
        for first in range(0, len(batch), rows):
            yield from written(batch.slice(first, rows))


def _message(message: pa.ipc.Message) -> bytes:
    fields = {HEADER_FIELD: message.metadata, BODY_FIELD: message.body or b""}
    return b"".join(part for n, value in fields.items() for part in (_varint(n << 3 | 2), _varint(len(value)), value))


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
