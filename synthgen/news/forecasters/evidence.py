"""What a forecaster is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.knowledge.columns import Source
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import ReadOptions
from synthgen.news.annotation import read_stories, with_events
from synthgen.news.coverage import changes
from synthgen.news.timing import Flow, mentions_of, place_stories

CALM = 20  # bars in the mean size of a return
WILDEST = 5  # in those sizes


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays are (bars, series). A row holds what is known at that bar's close."""

    close: np.ndarray
    count: np.ndarray
    tone: np.ndarray
    mentions: pd.DataFrame | None = None  # bar, place, text, actor, action, object, action_class; None in scenarios

    @classmethod
    def read(
        cls, history: History, news: Source, companies: pd.DataFrame | None = None, options: ReadOptions | None = None
    ) -> "Evidence":
        """A real market and its news. The table that `synthgen news` writes spares the parse."""
        return cls.of(history, read_stories(news, history.symbols, companies, options))

    @classmethod
    def of(cls, history: History, stories: pd.DataFrame) -> "Evidence":
        """`stories` are as `read_stories` gives them."""
        mentions = mentions_of(place_stories(stories, history, Notes(), cautious=True), history.symbols)
        mentions = with_events(mentions.reset_index(drop=True))
        return cls(history.close, *Flow.of(mentions, history.close.shape), mentions)

    @classmethod
    def of_table(cls, symbols: Sequence[str], times: np.ndarray, close: np.ndarray, table: pd.DataFrame) -> "Evidence":
        """One history and its sentiment table. `times` are in UTC if the table has a zone."""
        bar = pd.Index(times).get_indexer(pd.Index(table.timestamp.to_numpy("M8[us]")))
        place = pd.Index(symbols).get_indexer(pd.Index(table.symbol).astype(str))
        kept, (count, tone) = (bar >= 0) & (place >= 0), np.zeros((2, *close.shape))
        count[bar[kept], place[kept]], tone[bar[kept], place[kept]] = table["count"][kept], table.tone[kept]
        return cls(close, count, tone)

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """Scenarios of one length side by side, to train on them all."""
        return cls(*(np.hstack([getattr(part, name) for part in parts]) for name in ("close", "count", "tone")))

    def __len__(self) -> int:
        return len(self.close)

    def __getitem__(self, bars: slice) -> "Evidence":
        start, stop, _ = bars.indices(len(self))
        if (mentions := self.mentions) is not None:
            mentions = mentions[mentions.bar.between(start, stop - 1)].assign(bar=lambda rows: rows.bar - start)
        return Evidence(self.close[bars], self.count[bars], self.tone[bars], mentions)

    @cached_property
    def returns(self) -> np.ndarray:
        return changes(np.vstack([np.full_like(self.close[:1], np.nan), self.close[:-1]]), self.close)

    @cached_property
    def outcomes(self) -> np.ndarray:
        """The next bar's return, which only training may look at."""
        return np.vstack([self.returns[1:], np.full_like(self.close[:1], np.nan)])

    @cached_property
    def usual_size(self) -> np.ndarray:
        """Of a return, lately. NaN until there are a few."""
        return pd.DataFrame(np.abs(self.returns)).rolling(CALM, min_periods=5).mean().to_numpy().clip(1e-9)

    @cached_property
    def signals(self) -> np.ndarray:
        """(bars, series, 3): the return in usual sizes, the tone and the log count."""
        moves = np.nan_to_num(self.returns / self.usual_size).clip(-WILDEST, WILDEST)
        return np.stack([moves, self.tone, np.log1p(self.count)], -1).astype(np.float32)

    @cached_property
    def stories(self) -> pd.DataFrame:
        """The distinct mentions of each `cell`, a flat index into the arrays."""
        if self.mentions is None:
            raise SynthgenError("This forecaster reads headlines, and scenarios have none. Choose a sentiment- one.")
        cells = self.mentions.bar * self.close.shape[1] + self.mentions.place
        return self.mentions.assign(cell=cells).drop_duplicates(["cell", "text"]).sort_values("cell", kind="stable")
