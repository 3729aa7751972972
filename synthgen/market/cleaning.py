"""From bars as read to a History: aligned, repaired and adjusted, with a record of each change."""

from fractions import Fraction

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market import feeds, repair, splits
from synthgen.market.calendar import Calendar
from synthgen.market.files.bars import Bars
from synthgen.market.futures import names_a_future
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import PRICES, ReadOptions
from synthgen.market.padding import without_padding
from synthgen.market.panel import Panel, build_panel
from synthgen.market.peers import Peers
from synthgen.market.threads import in_threads
from synthgen.market.ticks import find_ticks
from synthgen.market.timeline import Timeline, build_timeline
from synthgen.market.zones import to_wall

CRASH = 1.4  # a jump of this factor that is not a split is worth a note
ROLLS = "Futures with no adjusted close; any gaps at their rolls are kept and learned as moves"
HALVED = "Symbols that halve within a bar, kept as real; a split inside a week or month needs an adjusted close"


def clean(tables: list[Bars], options: ReadOptions, notes: Notes) -> History:
    """Empties `tables` on the way, to save memory."""
    tables[:] = (without_padding(bars, notes) for bars in tables)
    timeline = build_timeline(tables, options.calendar, notes)
    panel = build_panel(tables, timeline, notes)
    return clean_panel(panel, timeline, options, notes, Peers(len(panel.symbols)))


def clean_panel(panel: Panel, timeline: Timeline, options: ReadOptions, notes: Notes, peers: Peers) -> History:
    """Repairs and adjusts the panel in place. It may hold only some of the market's symbols."""
    numbers, calendar = range(len(panel.symbols)), timeline.calendar
    open_, high, low, close, volume = (panel.fields[name] for name in (*PRICES, "volume"))
    longest_rest, recent_bars = (60, 1000) if calendar.intraday else (9, 250)

    def is_signed(symbol: int) -> bool:
        return bool(np.fmin.reduce(close[symbol]) < 0)

    signed = in_threads(is_signed, numbers)
    _refuse_returns(panel, signed)
    masked = in_threads(
        lambda s: repair.mask_false_bars(high[s], low[s], close[s], volume[s], signed[s], longest_rest), numbers
    )
    _note_counts(notes, repair.MASK_NOTES, masked, panel)
    for symbol, series, (zeros, *_) in zip(panel.symbols, close, masked, strict=True):
        if zeros and np.isnan(series).all():
            raise SynthgenError(f"Every close of {symbol} is zero. Remove that symbol from the input.")
    ticks = find_ticks(open_, high, low, close, recent_bars)
    signed = [signed[symbol] and is_signed(symbol) for symbol in numbers]  # a placeholder's sign no longer counts
    _adjust(panel, timeline, signed, options.detect_splits, notes, peers)
    mended = in_threads(lambda s: repair.mend_prices(open_[s], high[s], low[s], close[s], signed[s]), numbers)
    _note_counts(notes, repair.MEND_NOTES, mended, panel)
    names = [name for name in repair.CHANNEL_NOTES if name in panel.fields and _mend_channel(panel, name, notes)]
    if thin := peers.thin_bars(volume, calendar.slots):
        feeds.restore_volume(feeds.tail_of(volume, calendar.slots), thin)
    notes.count("Last bars with a sliver of the usual volume in all symbols, as from another feed, scaled up", thin)
    _note_spans(panel, notes)
    channels = {name: panel.fields[name].T for name in names}
    times = timeline.times.view("datetime64[us]")
    return History(panel.symbols, times, open_.T, high.T, low.T, close.T, channels, ticks, calendar, notes.lines())


def _refuse_returns(panel: Panel, signed: list[bool]) -> None:
    """A price may cross zero, as crude and spreads have, but not at every other bar."""
    for symbol in np.flatnonzero(signed):
        close = panel.fields["close"][symbol]
        below = close[np.abs(close) > 0] < 0
        if len(below) > 30 and np.mean(below[1:] != below[:-1]) > 0.3:
            raise SynthgenError(
                f"The closes of {panel.symbols[symbol]} keep changing sign, as returns do. "
                "Give prices, such as 100 * (1 + returns).cumprod(), or remove that series."
            )


def _note_spans(panel: Panel, notes: Notes) -> None:
    close, length = panel.fields["close"], panel.fields["close"].shape[1]
    stale = np.isnan(close[:, -max(length // 50, 5) :]).all(1)
    notes.count_each(
        "Symbols that end early; scenarios resume them from their last close", stale.tolist(), panel.symbols
    )
    if stale.any():
        first = np.array([np.isnan(series).argmin() for series in close])
        last = np.array([length - 1 - np.isnan(series[::-1]).argmin() for series in close])
        if last.min() < first.max():
            pair = (panel.symbols[last.argmin()], panel.symbols[first.argmax()])
            notes.say("Some symbols share no dates, so history cannot show how they move together", *pair)


def _note_counts(notes: Notes, lines: tuple[str, ...], counts: list, panel: Panel) -> None:
    for line, each in zip(lines, zip(*counts, strict=True), strict=True):
        notes.count_each(line, each, panel.symbols)


def _adjust(panel: Panel, timeline: Timeline, signed: list[bool], detect: bool, notes: Notes, peers: Peers) -> None:
    calendar, close = timeline.calendar, panel.fields["close"]
    _, weekdays, openings = calendar.positions(timeline.times.view("datetime64[us]"))
    changed = in_threads(lambda symbol: splits.apply_adjusted_close(panel.series(symbol)), range(len(panel.symbols)))
    notes.count_each("Symbols scaled by their adjusted close", map(bool, changed), panel.symbols)
    as_traded = [symbol for symbol, scaled in enumerate(changed) if scaled is None]
    futures = {symbol for symbol in as_traded if _is_future(panel, symbol)}
    notes.count_each(ROLLS, [symbol in futures for symbol in range(len(close))], panel.symbols)
    if not detect or calendar.continuous:
        return
    shares = [symbol for symbol in as_traded if not (signed[symbol] or symbol in futures)]
    opening_bars = np.flatnonzero(openings)
    peers.watch_sessions(panel, opening_bars)
    if calendar.period:
        halved = [bool((close[s] < 0.55 * panel.fields["open"][s]).any()) for s in shares]
        notes.count_each(HALVED, halved, [panel.symbols[symbol] for symbol in shares])
    unit = calendar.period.unit if calendar.period else None
    found = in_threads(lambda symbol: splits.find_jumps(panel.series(symbol), openings), shares)
    for symbol, jumps in zip(shares, found, strict=True):
        if not jumps or _trades_all_week(panel, symbol, weekdays, calendar):  # as a coin does, and no share
            continue
        series = panel.series(symbol)
        for bar, before in jumps:
            with np.errstate(all="ignore"):
                ratio = splits.split_ratio(series, opening_bars, bar, before, peers.market_move(bar, before), unit)
            day = to_wall(timeline.times[[bar]], calendar.zone).view("datetime64[us]").astype("datetime64[D]")[0]
            move = close[symbol, bar] / close[symbol, before]
            if ratio:
                splits.apply_split(series, bar, before, ratio)
                new, old = Fraction(ratio).limit_denominator().as_integer_ratio()
                notes.count("Splits found and adjusted", 1, f"{panel.symbols[symbol]} {new}:{old} on {day}")
            elif max(move, 1 / move) > CRASH:
                notes.count("Large jumps kept as real moves", 1, f"{panel.symbols[symbol]} {move - 1:+.0%} on {day}")


def _trades_all_week(panel: Panel, symbol: int, weekdays: np.ndarray, calendar: Calendar) -> bool:
    days = weekdays[np.isfinite(panel.fields["close"][symbol])]
    left_out = 0 if calendar.intraday else panel.strays[symbol]
    return not calendar.period and bool((days >= 5).sum() + left_out > (len(days) + left_out) / 4)


def _is_future(panel: Panel, symbol: int) -> bool:
    has_interest = "open_interest" in panel.fields and (panel.fields["open_interest"][symbol] > 0).any()
    return bool(has_interest or names_a_future(panel.symbols[symbol]))


def _mend_channel(panel: Panel, name: str, notes: Notes) -> bool:
    """Whether the channel is kept. Volume always is; open interest is not if it is all zeros."""
    values, close, is_volume = panel.fields[name], panel.fields["close"], name == "volume"
    outcomes = in_threads(lambda s: repair.mend_channel(values[s], close[s], not is_volume), range(len(close)))
    mended, filled = np.array(outcomes).T
    if not (is_volume or filled.any()):
        return False
    notes.count_each(repair.CHANNEL_NOTES[name], mended * filled, panel.symbols)
    notes.count_each(f"Symbols with no {name.replace('_', ' ')}, which stays zero", 1 - filled, panel.symbols)
    return True
