"""Gives each headline its companies, its sentiment and its event."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from synthgen.knowledge.columns import Source
from synthgen.knowledge.sources import read_companies
from synthgen.knowledge.spellings import respell
from synthgen.market.options import ReadOptions
from synthgen.news.events import Event, extract_events
from synthgen.news.linking import Linker
from synthgen.news.reading import Headlines, read_news
from synthgen.news.scorers import Scorer, open_scorer
from synthgen.news.text import clean, once_each
from synthgen.progress import Progress


def annotate(
    news: Source,
    companies: Source,
    scorer: Scorer | None = None,
    *,
    events: bool = True,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pa.Table:
    """`timestamp, title, symbols, sentiment, actor, action, object, action_class`: a row for each row of `news`."""
    headlines, listed = read_news(news, options), read_companies(companies, options)
    texts = [clean(title) for title in headlines.titles]
    tones = once_each((scorer or open_scorer()).score, texts, progress, "scoring")
    found = once_each(extract_events, texts, progress, "finding events") if events else [Event()] * len(texts)
    columns = {
        "symbols": pa.array(_links(headlines, texts, listed), pa.list_(pa.string())),
        "sentiment": pa.array(np.where([bool(text) for text in texts], tones, 0), pa.float64()),
        **{name: pa.array([event[at] for event in found], pa.string()) for at, name in enumerate(Event._fields)},
    }
    return pa.table({name: headlines.written[name] for name in headlines.written.column_names} | columns)


def read_stories(
    news: Source, symbols: Sequence[str], companies: pd.DataFrame | None, options: ReadOptions | None = None
) -> pd.DataFrame:
    """The headlines in time order: `timestamp, text, symbols, sentiment`, with only these symbols.

    A table that `annotate` made keeps its links, its sentiment and the columns of its events.
    """
    headlines = read_news(news, options)
    earlier = headlines.annotations
    texts = [clean(title) for title in headlines.titles]
    listed = pd.DataFrame({"symbol": symbols}) if companies is None else companies
    unlisted = set(symbols) - set(respell(listed.symbol, symbols).values())
    listed = pd.concat([listed, pd.DataFrame({"symbol": sorted(unlisted)}, dtype="str")])
    links = _links(headlines, texts, listed) if earlier is None else headlines.tags
    spelling = respell((symbol for row in links for symbol in row), symbols)
    stories = pd.DataFrame({"timestamp": headlines.times, "text": pd.array(texts, "str")})
    stories["symbols"] = pd.Series([[spelling[s] for s in row if s in spelling] for row in links], dtype=object)
    if earlier is None:
        stories["sentiment"] = np.array(once_each(open_scorer().score, texts), float)
    else:
        stories = stories.join(earlier)
    return stories.sort_values("timestamp", kind="stable", ignore_index=True)


def with_events(stories: pd.DataFrame) -> pd.DataFrame:
    """Parses the stories, unless they have their events already."""
    if "action" in stories:
        return stories
    found = once_each(extract_events, stories.text.tolist())
    return stories.join(pd.DataFrame(found, stories.index, Event._fields, dtype="str"))


def _links(headlines: Headlines, texts: list[str], companies: pd.DataFrame) -> list[list[str]]:
    linker = Linker(companies)
    named = once_each(lambda some: map(linker.link, some), texts)
    spelling = respell((tag for tags in headlines.tags for tag in tags), companies.symbol.tolist())
    return [
        list(dict.fromkeys([*own, *(spelling[tag] for tag in tags if tag in spelling)]))
        for own, tags in zip(named, headlines.tags, strict=True)
    ]
