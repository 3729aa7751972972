"""Hold the tables beside the bars against the real ones: their distributions, persistence and links to returns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from synthgen.dataset.manifest import KNOWLEDGE
from synthgen.dataset.reader import Dataset
from synthgen.errors import SynthgenError
from synthgen.evaluation.checks import Check
from synthgen.evaluation.comparison import FAILS_PAST, PASSES_AT
from synthgen.evaluation.scenarios import DatasetSource
from synthgen.knowledge import measures
from synthgen.knowledge.measures import ASPECTS, Measures, Statistic
from synthgen.knowledge.reasoning import Knowledge
from synthgen.knowledge.series import Levels, without_zones
from synthgen.knowledge.sources import Tables, respelled
from synthgen.market.history import History

SCENARIOS, MOST_YEARS, NEWS_YEARS = 16, 30, 5
YEAR = np.timedelta64(365, "D")
TITLES = {"fundamentals": "fundamentals", "esg": "ESG", "sentiment": "sentiment"}
_KEPT = """SELECT ?table ?aspect ?name ?value ?error WHERE {
    ?s sg:ofTable ?table ; sg:aspect ?aspect ; rdfs:label ?name ; sg:value ?value ; sg:standardError ?error
} ORDER BY ?s"""


@dataclass(frozen=True)
class TableComparison:
    name: str
    title: str
    statistics: pd.DataFrame  # aspect, name, real, synthetic, gap (in standard errors)

    @classmethod
    def of(cls, name: str, real: Sequence[Statistic], by_scenario: Sequence[Measures]) -> "TableComparison":
        """The real table is one draw, so its standard error is joined with the spread between scenarios."""
        rows = []
        for one in real:
            values = pd.Series([found.get((one.aspect, one.name), np.nan) for found in by_scenario], dtype=float)
            error = np.hypot(one.standard_error, values.std(ddof=0)) + 0.01 * abs(one.value) + 1e-9
            rows.append((one.aspect, one.name, one.value, values.median(), (values.median() - one.value) / error))
        columns = ["aspect", "name", "real", "synthetic", "gap"]
        return cls(name, TITLES.get(name, name), pd.DataFrame(rows, columns=columns))

    @property
    def checks(self) -> list[Check]:
        return [self._check(aspect) for aspect in ASPECTS]

    def _check(self, aspect: str) -> Check:
        rows = self.statistics[self.statistics.aspect == aspect]
        value, finding = np.nan, "The scenarios are too short." if len(rows) else "The real table has too little."
        if rows.gap.notna().any():
            value, worst = float(np.sqrt((rows.gap**2).mean())), rows.loc[rows.gap.abs().idxmax()]
            finding = (
                f"Furthest off for {worst['name']}: {worst.synthetic:#.3g} in scenarios, {worst.real:#.3g} in history."
            )
        return Check(f"{self.title} {aspect}", "tables", value, "standard errors", PASSES_AT, FAILS_PAST, finding)


def compare_tables(real: History, synthetic: Dataset | pd.DataFrame, given: Tables) -> list[TableComparison]:
    """A real table that is not given is stood in for by its statistics in the dataset's graph."""
    names = [name for name in TITLES if isinstance(synthetic, Dataset) and name in synthetic.tables]
    tables = {name: respelled(table, real.symbols) for name, table in given._asdict().items() if table is not None}
    if strange := sorted(tables.keys() - names):
        raise SynthgenError(f"The scenarios have no {strange[0]} table. Fit with --{strange[0]}, or leave it out here.")
    if not names:
        return []
    knowledge = Knowledge(synthetic.file(KNOWLEDGE), pairs=False)
    sectors = pd.Series(dict(knowledge.rows("SELECT ?t ?g WHERE { ?s sg:ticker ?t ; sg:inSector ?g }")), dtype="str")
    missing = knowledge.rows("SELECT ?table ?t WHERE { ?s sg:ticker ?t ; sg:missingFrom ?table }")
    tables = {name: table[table.symbol.isin(synthetic.symbols)] for name, table in tables.items()}
    if strange := [name for name, table in tables.items() if table.empty]:
        raise SynthgenError(f"The --{strange[0]} table has none of the dataset's symbols. Give one of its companies.")
    statistics = measures.real_statistics(tables, Levels.prices(real), sectors)
    statistics += [Statistic(*row[:3], *map(float, row[3:])) for row in knowledge.rows(_KEPT) if row[0] not in tables]

    prices, comparisons = _prices(synthetic), []
    for name in names:
        until = min(
            prices[0].times[-1], prices[0].times[0] + YEAR * (NEWS_YEARS if name == "sentiment" else MOST_YEARS)
        )
        rows = _rows(synthetic, name, len(prices), until)
        lacking = [symbol for table, symbol in missing if table == name]
        rows = rows[rows.symbol.isin(tables[name].symbol) if name in tables else ~rows.symbol.isin(lacking)]
        by_scenario = [measures.measure(name, one, prices[number], sectors) for number, one in rows.groupby("scenario")]
        comparisons.append(TableComparison.of(name, [one for one in statistics if one.table == name], by_scenario))
    return comparisons


def _prices(dataset: Dataset) -> list[Levels]:
    """Each day's last close in the first scenarios, for as long as is affordable."""
    count, width = min(SCENARIOS, dataset.scenarios), len(dataset.symbols)
    times, closes = [], []
    for tile in dataset.batches(range(count), DatasetSource(dataset).affordable_bars):
        close = tile["close"].to_numpy().reshape(count, width, -1)
        days = tile["timestamp"][: close.shape[2]].to_numpy().astype("M8[D]")
        last = np.r_[days[1:] != days[:-1], True]
        times.append(days[last])
        closes.append(close[..., last])
        if days[-1] - times[0][0] > MOST_YEARS * YEAR:
            break
    return [Levels.of_closes(dataset.symbols, np.concatenate(times), one.T) for one in np.concatenate(closes, axis=2)]


def _rows(dataset: Dataset, name: str, scenarios: int, until: np.datetime64) -> pd.DataFrame:
    parts = []
    for part in dataset.table_parts(name, range(scenarios)):
        rows = without_zones(part.to_pandas().astype({"symbol": "str"}))
        parts.append(rows[rows.timestamp.dt.normalize() <= until])
        if len(parts[-1]) < len(rows) and dataset.plan.parts > 1:
            break
    return pd.concat(parts).sort_values(["scenario", "symbol", "timestamp"], ignore_index=True)
