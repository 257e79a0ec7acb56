"""Times and sizes as people read and type them. Values are whole microseconds or bytes."""

import re
from decimal import Decimal
from enum import Enum
from fractions import Fraction

from costviewer.errors import Error


class Unit(Enum):
    MICROSECONDS = "microseconds"
    BYTES = "bytes"
    COUNT = "count"


_SHOWN = {
    Unit.MICROSECONDS: {"µs": 1, "ms": 10**3, "s": 10**6},
    Unit.BYTES: {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40},
    Unit.COUNT: {"": 1},
}
_ALSO_TYPED: dict[Unit, dict[str, int | Fraction]] = {
    Unit.MICROSECONDS: {"ns": Fraction(1, 1000), "us": 1, "sec": 10**6, "min": 60 * 10**6},
    Unit.BYTES: {"byte": 1, "bytes": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12},
    Unit.COUNT: {},
}
_EXAMPLES = {
    Unit.MICROSECONDS: "a time, such as 1.5 ms, or a number of microseconds",
    Unit.BYTES: "a size, such as 64 MiB, or a number of bytes",
    Unit.COUNT: "a whole number",
}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*([^\W\d]*)")
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(?:[,_\s]\d{3})+(?![\d,])")


def readable(value: float, unit: Unit) -> str:
    """Three significant digits in the largest unit that fits."""
    for symbol, factor in reversed(_SHOWN[unit].items()):
        scaled = abs(value) / factor
        if scaled >= 0.9995 or factor == 1:
            # "1,020 KiB" could not be typed back: its comma might be a decimal one.
            whole = f"{scaled:.0f}" if symbol and scaled < 999_999.5 else f"{scaled:,.0f}"
            digits = whole if scaled >= 99.95 or factor == 1 else f"{scaled:.3g}"
            return f"{'−' if value < 0 else ''}{digits} {symbol}".strip()
    raise AssertionError("every unit has a factor of 1")


def signed(value: float, unit: Unit) -> str:
    return ("+" if value > 0 else "") + readable(value, unit)


def percent(share: float) -> str:
    if 0 < abs(share) < 0.001:
        return "<0.1%"
    return f"{share:.0%}" if abs(share) >= 0.0995 or share == 0 else f"{share:.1%}"


def relative_change(old: float, new: float) -> str:
    if old == new or old == 0:
        return "no change" if old == new else "new"
    return ("+" if new > old else "−") + percent(abs((new - old) / old))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def exact(value: int, unit: Unit) -> str:
    """As readable as it can be while `parse` still gives the same value back."""
    for symbol, factor in reversed(_SHOWN[unit].items()):
        if value >= factor and value * 1000 % factor == 0:
            return f"{Decimal(value) / factor:f} {symbol}".strip()
    return str(value)


def without_separators(text: str) -> str:
    """In lower case, and with nothing between its thousands."""
    typed = text.strip().casefold().replace("−", "-")
    if not (thousands := _THOUSANDS.match(typed)):
        return typed
    # "1,500 ms" is 1.5 ms in much of the world.
    if thousands[0].count(",") == 1 and re.fullmatch(r"\s*[^\W\d]+", typed[thousands.end() :]):
        raise Error(f"“{text}” could be a decimal or a thousand: leave out the comma")
    return re.sub(r"[,_\s]", "", thousands[0]) + typed[thousands.end() :]


def parse_any(text: str) -> int:
    """A time or a size, by the unit that it has."""
    is_size = text.strip().casefold().endswith(("b", "byte", "bytes"))
    return parse(text, Unit.BYTES if is_size else Unit.MICROSECONDS)


def parse(text: str, unit: Unit, parts: int = 1) -> int:
    """A bare number is microseconds or bytes. The result is in those, or in `parts` of one."""
    typed = without_separators(text)
    if "," in typed:
        raise Error(f"“{text}” has a comma: write decimals with a point")
    factors = {name.casefold(): size for name, size in (_SHOWN[unit] | _ALSO_TYPED[unit]).items()}
    quantity = _QUANTITY.fullmatch(typed) if len(typed) < 100 else None
    if not quantity or (quantity[2] and quantity[2] not in factors):
        raise Error(f"“{text}” is not {_EXAMPLES[unit]}")
    value = Fraction(quantity[1]) * factors.get(quantity[2], 1) * parts
    if value.denominator != 1 and not quantity[2]:
        raise Error(f"“{text}” has a fraction; type {_EXAMPLES[unit]}")
    return round(value)
