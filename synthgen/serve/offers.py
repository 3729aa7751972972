"""What a server offers, and the rows that answer a request."""

import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import pyarrow as pa
import pyarrow.compute as pc

from synthgen.dataset.job import Job
from synthgen.dataset.plan import BARS, MOST_SCENARIOS, Plan, ceil_div
from synthgen.dataset.reader import Dataset, how_many, open_either, refuse_unknown
from synthgen.dataset.tiles import by_block
from synthgen.errors import SynthgenError
from synthgen.models.fitted import FittedModel
from synthgen.sampling.layout import BLOCK
from synthgen.sampling.sampler import WARM_UP
from synthgen.security.keys import DataKey
from synthgen.security.tokens import check_name
from synthgen.serve.request import Request
from synthgen.storage import Folder


@dataclass(frozen=True)
class Answer:
    """A request that passed every check. No work is done until `batches` is called."""

    schema: pa.Schema
    rows: int | None  # known beforehand for bars alone
    batches: Callable[[], Iterator[pa.RecordBatch]]


class Offer(ABC):
    symbols: tuple[str, ...]
    description: bytes  # JSON
    schemas: Mapping[str, pa.Schema]

    def schema(self, request: Request) -> pa.Schema:
        schemas = self._schemas(request)
        refuse_unknown("table", [request.table], list(schemas))
        whole = schemas[request.table]
        refuse_unknown("column", request.columns or [], whole.names)
        return pa.schema([whole.field(name) for name in dict.fromkeys(request.columns or whole.names)])

    def answer(self, request: Request, most_rows: int) -> Answer:
        refuse_unknown("symbol", request.symbols or [], self.symbols)
        schema, plan = self.schema(request), self._plan(request)
        chosen, bars = request.chosen(plan.scenarios), how_many(request.bars, plan.bars, "bars")
        if (work := _scenarios_handled(chosen, plan) * self._bars_handled(request, bars) * plan.symbols) > most_rows:
            raise SynthgenError(
                f"This takes {work:,} bars, counting every symbol and the scenarios that are drawn alongside. "
                f"The server allows {most_rows:,} in one request. Ask for fewer scenarios or bars at a time."
            )

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in self._batches(request, chosen):
                cut = batch.select(schema.names)
                yield cut.filter(_holds(batch["symbol"], request.symbols)) if request.symbols else cut

        rows = len(chosen) * bars * len(set(request.symbols or self.symbols))
        return Answer(schema, rows if request.table == BARS else None, batches)

    def _schemas(self, request: Request) -> Mapping[str, pa.Schema]:
        return self.schemas

    @abstractmethod
    def _plan(self, request: Request) -> Plan: ...

    @abstractmethod
    def _bars_handled(self, request: Request, bars: int) -> int:
        """In each series, in order to send `bars` of them."""

    @abstractmethod
    def _batches(self, request: Request, chosen: Sequence[int]) -> Iterator[pa.RecordBatch]: ...


class Stored(Offer):
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.symbols, reader = dataset, dataset.symbols, copy.copy(dataset)
        self.schemas = {BARS: next(reader.batches([0], 1)).schema}
        self.schemas |= {name: next(reader.table_parts(name, [0])).schema for name in dataset.tables}
        shape = {"scenarios": dataset.scenarios, "bars": dataset.bars, "symbols": self.symbols}
        self.description = json.dumps({"kind": "dataset"} | shape).encode()

    def _plan(self, request: Request) -> Plan:
        if request.draws:
            raise SynthgenError(f"{request.name} is already drawn. Name a model to set a seed, stress or indicators.")
        if request.bars and request.table != BARS:
            raise SynthgenError(f"A dataset's {request.table} comes for all its bars. Leave `bars` out.")
        return self.dataset.plan

    def _bars_handled(self, request: Request, bars: int) -> int:
        plan = self.dataset.plan  # a shard is checked whole
        return min(ceil_div(bars, plan.part_bars) * plan.part_bars, plan.bars)

    def _batches(self, request: Request, chosen: Sequence[int]) -> Iterator[pa.RecordBatch]:
        reader = copy.copy(self.dataset)  # what it keeps decoded goes when the request ends
        if request.table == BARS:
            yield from reader.batches(chosen, request.bars, request.columns)
            return
        for part in reader.table_parts(request.table, chosen):
            yield from part.to_batches()


class Drawn(Offer):
    """Gives the rows that `generate` would write with the same seed."""

    def __init__(self, model: FittedModel) -> None:
        self.model, self.symbols = model, model.symbols
        self.schemas = self._schemas(Request(name=""))
        self.description = json.dumps({"kind": "model", "symbols": self.symbols}).encode()

    def _job(self, request: Request) -> Job:
        return Job.of(
            self.model, MOST_SCENARIOS, request.bars or 1, request.seed, request.controls, indicators=request.indicators
        )

    def _schemas(self, request: Request) -> Mapping[str, pa.Schema]:
        return {BARS: self.model.schema} | {name: table.schema for name, table in self._job(request).tables.items()}

    def _plan(self, request: Request) -> Plan:
        if not (request.scenarios and request.bars):
            raise SynthgenError("A model needs to know how much to draw. Give `scenarios` and `bars`.")
        return self._job(request).plan

    def _bars_handled(self, request: Request, bars: int) -> int:
        return bars + WARM_UP * request.long_run

    def _batches(self, request: Request, chosen: Sequence[int]) -> Iterator[pa.RecordBatch]:
        job = self._job(request)
        if request.table == BARS:
            yield from job.batches(chosen)
            return
        for block, scenarios in by_block(chosen, job.plan.block, job.plan.scenarios):
            for _, tables in job.draws(range(block * job.plan.block, scenarios[-1] + 1)):
                yield tables[request.table].filter(_holds(tables[request.table]["scenario"], scenarios))


def open_offers(sources: Sequence[str], key: DataKey | None = None) -> dict[str, Offer]:
    """Each source is NAME=LOCATION, or a location whose last part is the name. A client only ever gives a name."""
    offers: dict[str, Offer] = {}
    for source in sources:
        name, named, location = source.partition("=")
        if not named or "/" in name:
            name, location = PurePath(Folder.at(source).root).name, source
        check_name(name)
        if name in offers:
            raise SynthgenError(f"Two sources are named {name}. Name one yourself, as in other={location}.")
        held = open_either(Folder.at(location).absolute(), key)
        offers[name] = Stored(held) if isinstance(held, Dataset) else Drawn(held)
    return offers


def _scenarios_handled(chosen: Sequence[int], plan: Plan) -> int:
    """Each block is drawn from its start to its last chosen scenario, BLOCK at a time."""
    if isinstance(chosen, range):
        spans = [chosen[0] % plan.block + len(chosen)]
    else:
        spans = [scenarios[-1] % plan.block + 1 for _, scenarios in by_block(chosen, plan.block, plan.scenarios)]
    return sum(ceil_div(span, BLOCK) * BLOCK for span in spans)


def _holds(column: pa.Array, values: Sequence[object]) -> pa.Array:
    return pc.is_in(column, pa.array(values))
