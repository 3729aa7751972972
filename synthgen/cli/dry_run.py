"""synthgen generate --dry-run"""

import json
import math
import re
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synthgen.cli.groups import Group
from synthgen.dataset.units import format_bytes, format_energy, format_seconds
from synthgen.errors import SynthgenError

if TYPE_CHECKING:
    from synthgen.dataset.job import Job
    from synthgen.engines import Engine
    from synthgen.storage import Folder

WORLD_GRAMS_PER_KWH = 475.0  # the IEA's average for 2018, as codecarbon gives it
SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Terms:
    """Prices are in any one currency."""

    kwh: float | None = None
    node_hour: float | None = None
    tb_month: float | None = None
    grams_per_kwh: float = WORLD_GRAMS_PER_KWH
    deadline: float | None = None


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="Dry run")


def read_terms(
    price_kwh: Annotated[float | None, _option("X", "The price of a kWh.")] = None,
    price_node_hour: Annotated[float | None, _option("X", "The price of a node for an hour.")] = None,
    price_tb_month: Annotated[float | None, _option("X", "The price of storing a TB for a month.")] = None,
    grams_per_kwh: Annotated[float, _option("X", "Your grid's CO2.")] = WORLD_GRAMS_PER_KWH,
    deadline: Annotated[str | None, _option("TIME", "Count the nodes that finish within this: 90m, 36h, 7d.")] = None,
) -> Terms:
    numbers = price_kwh, price_node_hour, price_tb_month, grams_per_kwh
    for number in filter(None, numbers):
        if not 0 < number < math.inf:
            raise SynthgenError(f"Cannot use {number} as a price or as grams of CO2. Give 0 or more.")
    return Terms(*numbers, None if deadline is None else read_duration(deadline))


Prices = Annotated[Terms, Group(read_terms)]


def read_duration(text: str) -> float:
    part, spelled = r"(\d+(?:\.\d+)?)(min|[smhd])", text.lower().replace(" ", "")
    if not re.fullmatch(f"({part})+", spelled):
        raise SynthgenError(f"Cannot read {text!r} as a length of time. Write it as 90m, 1h30m or 7d.")
    return sum(float(number) * SECONDS[unit] for number, unit in re.findall(part, spelled))


def report(job: "Job", engine: "Engine", prices: Terms, as_json: bool, out: "Folder", start_up: float) -> None:
    from synthgen.dataset.estimate import estimate

    found = estimate(job, engine, start_up)
    running = {
        "energy_cost": (prices.kwh, found.kwh),
        "node_cost": (prices.node_hour, found.nodes * found.seconds / 3600),
    }
    costs = {name: None if price is None else price * amount for name, (price, amount) in running.items()}
    known = [cost for cost in costs.values() if cost is not None]
    answer = asdict(found) | costs
    answer |= {
        "cost": sum(known) if known else None,
        "storage_cost_a_month": None if prices.tb_month is None else prices.tb_month * found.bytes / 1e12,
        "co2_kg": found.kwh * prices.grams_per_kwh / 1000,
        "scenarios": job.plan.scenarios,
        "free_bytes": out.free_bytes(),
        "nodes_for_deadline": None if prices.deadline is None else found.nodes_within(prices.deadline),
    }
    typer.echo(json.dumps(answer) if as_json else _describe(answer, prices))


def _describe(answer: dict[str, Any], prices: Terms) -> str:
    free, size, seconds = answer["free_bytes"], answer["bytes"], answer["seconds"]
    room = "" if free is None else f" ({format_bytes(free)} free{': it will not fit' * (size > free)})"
    lines = {
        "Rows": f"{answer['rows']:,} in {answer['scenarios']:,} scenarios and {answer['shards']:,} shards",
        "Size": f"about {format_bytes(size)}{room}",
        "Time": f"about {format_seconds(seconds)} with {_count(answer['workers'], 'worker')} on "
        f"{_count(answer['nodes'], 'node')}, if storage takes {format_bytes(size / seconds)} a second",
        "Energy": f"about {format_energy(answer['kwh'])} ({answer['energy_source']}), and "
        f"{_amount(answer['co2_kg'])} kg of CO2 at {prices.grams_per_kwh:g} g a kWh",
    }
    named = {"energy_cost": "for energy", "node_cost": "for nodes", "storage_cost_a_month": "a month for storage"}
    if costs := [f"{_amount(answer[name])} {text}" for name, text in named.items() if answer[name] is not None]:
        lines["Cost"] = ", ".join(costs)
    if prices.deadline and (nodes := answer["nodes_for_deadline"]):
        rate = format_bytes(size / min(prices.deadline, seconds * answer["nodes"] / nodes))
        lines["Deadline"] = f"{_count(nodes, 'such node')}, if storage takes {rate} a second"
    elif prices.deadline is not None:
        least = format_seconds(answer["start_up_seconds"] + answer["task_seconds"])
        lines["Deadline"] = f"out of reach: one task alone ends after {least}. Ask for fewer bars in each scenario"
    return "\n".join([*(f"{name:<10}{text}" for name, text in lines.items()), "Nothing was written."])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _amount(number: float) -> str:
    """At least two decimals and two digits."""
    return f"{number:,.{max(2, 1 - math.floor(math.log10(number or 1)))}f}"
