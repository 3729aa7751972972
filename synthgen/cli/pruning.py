"""The options that say how an influence graph is pruned."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthgen.cli.groups import Group
from synthgen.market.options import ReadOptions

if TYPE_CHECKING:
    from synthgen.influence.learn import GraphOptions


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Pruning", **settings)


@dataclass(frozen=True)
class Pruning:
    fdr: Annotated[float, _option("The share of kept edges that may be false.", metavar="RATE")] = 0.02
    sectors: Annotated[Path | None, _option("A table of symbol,sector.", metavar="FILE")] = None
    control: Annotated[list[str] | None, _option("Bars of further factors. Repeatable.", metavar="INPUT")] = None
    prior: Annotated[Path | None, _option("Edges to favour.", metavar="EDGES.csv")] = None
    only_prior: Annotated[bool, _option("Test no other edges than those of --prior.", "--only-prior")] = False
    solver: Annotated[str, _option("Of the Hawkes weights: em or sgd.", metavar="NAME")] = "em"
    piece_bars: Annotated[int | None, _option("The most bars worked on at once.", metavar="BARS")] = None

    @property
    def files(self) -> list[str | Path]:
        return [*(self.control or ()), *filter(None, (self.sectors, self.prior))]

    def options(self, symbols: tuple[str, ...], how: ReadOptions) -> "GraphOptions":
        from synthgen.influence import GraphOptions, InfluenceGraph
        from synthgen.market import read_history

        return GraphOptions(
            self.fdr,
            _read_sectors(self.sectors) if self.sectors else None,
            read_history(self.control, how) if self.control else None,
            InfluenceGraph.read(self.prior, symbols) if self.prior else None,
            self.only_prior,
            self.solver,
            self.piece_bars,
        )


Prune = Annotated[Pruning, Group(Pruning)]


def _read_sectors(path: Path) -> dict[str, str]:
    from synthgen.market.files.sheets import read_list

    table = read_list(path, "symbol", "sector")
    return {symbol: sector for symbol, sector in zip(table["symbol"], table["sector"], strict=True) if sector}
