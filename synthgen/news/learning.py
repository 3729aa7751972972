"""What a market's news gives its model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
import safetensors.numpy

from synthgen.errors import SynthgenError
from synthgen.influence.graph import InfluenceGraph
from synthgen.knowledge.columns import Source
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.news.annotation import read_stories, with_events
from synthgen.news.estimation import fit_coverage
from synthgen.news.language import check_language
from synthgen.news.tables import ATTACHMENT
from synthgen.news.timing import Flow, covered, mentions_of, place_stories

MOST_EVENTS = 1_000  # parsed and kept for the knowledge graph
MOST_NAMED = 5  # companies in one story; with more it is a list, and says nothing of any pair
PARTNERS = 8  # that each symbol keeps in the prior


@dataclass(frozen=True, eq=False)
class News:
    prior: InfluenceGraph  # companies that are named together
    attachments: dict[str, bytes]
    notes: tuple[str, ...]
    events: pd.DataFrame | None  # symbol, timestamp, actor, action, object, sentiment, action_class
    series: pd.DataFrame  # the real history's sentiment table: symbol, timestamp, count, tone


def learn_news(
    source: Source, history: History, companies: pd.DataFrame | None = None, options: ReadOptions | None = None
) -> News:
    notes = Notes()
    stories, mentions = _placed(source, history, companies, options, notes)
    flow = Flow.of(mentions, history.close.shape)
    coverage = fit_coverage(history, flow, covered(stories.bar.to_numpy(), history.times))
    coverage.check(len(history.symbols))
    silent = np.delete(np.array(history.symbols), coverage.places).tolist()
    notes.count("Symbols with no news, and so none in scenarios", len(silent), *silent)
    arrays = {name: np.ascontiguousarray(values) for name, values in coverage._asdict().items()}
    attachments = {ATTACHMENT: safetensors.numpy.save(arrays)}
    events = _events(mentions, notes)
    return News(co_mentions(stories, history.symbols), attachments, notes.lines(), events, _rows(flow, history))


def sentiment_table(
    source: Source, history: History, companies: pd.DataFrame | None = None, options: ReadOptions | None = None
) -> pd.DataFrame:
    """A real history's `symbol, timestamp, count, tone`, fit to trade on: each row is known at its bar's close."""
    _, mentions = _placed(source, history, companies, options, Notes(), cautious=True)
    return _rows(Flow.of(mentions, history.close.shape), history)


def co_mentions(stories: pd.DataFrame, symbols: Sequence[str]) -> InfluenceGraph:
    """Edges to each symbol from those most often named with it. A weight is that share of its distinct stories."""
    place = {symbol: number for number, symbol in enumerate(symbols)}
    named = [[place[symbol] for symbol in row] for row in stories.drop_duplicates("text").symbols]
    totals = Counter(number for row in named for number in row)
    pairs = Counter(pair for row in named if len(row) <= MOST_NAMED for pair in permutations(row, 2))
    edges = pd.DataFrame([(*pair, count) for pair, count in pairs.most_common()], columns=["source", "target", "count"])
    edges = edges.groupby("target").head(PARTNERS).sort_values(["source", "target"])
    weights = edges["count"] / edges.target.map(totals)
    return InfluenceGraph(tuple(symbols), edges.source, edges.target, weights, np.ones(len(edges)))


def _placed(
    source: Source,
    history: History,
    companies: pd.DataFrame | None,
    options: ReadOptions | None,
    notes: Notes,
    cautious: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stories within the history, and their mentions of symbols that then had a bar."""
    given = read_stories(source, history.symbols, companies, options)
    stories = place_stories(given, history, notes, cautious)
    if stories.empty:
        first, last = history.times[[0, -1]].astype("M8[D]")
        raise SynthgenError(f"None of the news is dated within the bars, {first} to {last}. Give news of that time.")
    mentions = mentions_of(stories, history.symbols)
    mentions = mentions[history.present[mentions.bar, mentions.place]]
    if mentions.empty:
        remedy = "Give their names with --companies" if companies is None else "Check the symbols in --companies"
        raise SynthgenError(f"None of the news names a symbol of this market. {remedy}.")
    notes.count("News with no date, or from before or after the bars, left out", len(given) - len(stories))
    notes.count("News that names none of the symbols, left out", len(stories) - mentions.index.nunique())
    if companies is None:
        notes.say("News is linked by symbol alone; --companies gives the names")
    return stories, mentions


def _events(mentions: pd.DataFrame, notes: Notes) -> pd.DataFrame | None:
    """Each symbol's strongest stories in turn, the latest first among equals. Nothing that is drawn rests on them."""
    if "action" not in mentions:
        try:
            check_language()
        except SynthgenError as error:
            notes.say(f"The knowledge graph gets no events. {error}")
            return None
    ranked = mentions.drop_duplicates(["symbol", "text"]).reset_index(drop=True)[::-1]
    ranked = ranked.sort_values("sentiment", key=np.abs, ascending=False, kind="stable")
    chosen = ranked.iloc[ranked.groupby("symbol").cumcount().to_numpy().argsort(kind="stable")[:MOST_EVENTS]]
    events = with_events(chosen).dropna(subset="action").sort_values(["symbol", "timestamp"], ignore_index=True)
    return events[["symbol", "timestamp", "actor", "action", "object", "sentiment", "action_class"]]


def _rows(flow: Flow, history: History) -> pd.DataFrame:
    place, bar = np.nonzero(flow.count.T)
    stamps = pd.DatetimeIndex(history.times[bar])
    return pd.DataFrame(
        {
            "symbol": np.array(history.symbols)[place],
            "timestamp": stamps.tz_localize("UTC").tz_convert(zone) if (zone := history.calendar.zone) else stamps,
            "count": flow.count[bar, place],
            "tone": flow.tone[bar, place],
        }
    )
