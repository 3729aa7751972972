"""Quantities as people read them."""

from decimal import Decimal


def format_bytes(size: float) -> str:
    units = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")
    power = min((len(str(round(size))) - 1) // 3, len(units) - 1)
    return f"{size / 1000**power:,.{1 if power else 0}f} {units[power]}"


def format_count(count: float) -> str:
    return f"{count / 1e6:,.1f} M" if count >= 1e6 else f"{count:,.0f}" if count >= 10 else _three_digits(count)


def format_seconds(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s"


def format_energy(kwh: float) -> str:
    return f"{kwh:,.1f} kWh" if kwh >= 1 else f"{_three_digits(kwh * 1000)} Wh"


def _three_digits(number: float) -> str:
    """Never with an exponent."""
    return f"{Decimal(f'{number:.3g}'):,f}"
