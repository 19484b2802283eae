"""Units of measurement, each as its dimension and its size."""

from decimal import Decimal

Unit = tuple[str, Decimal]

PERCENT: Unit = "percent", Decimal(1)
_PREFIXES = {
    "p pico": -12,
    "n nano": -9,
    "\u00b5 micro": -6,
    "\u03bc micro": -6,
    "u micro": -6,
    "m milli": -3,
    "c centi": -2,
    "d deci": -1,
    " ": 0,
    "k kilo": 3,
    "M mega": 6,
    "G giga": 9,
    "T tera": 12,
}
# By dimension: the symbols, and the names, that take a prefix.
_METRIC = {
    "mass": ("g", "gram gramme"),
    "length": ("m", "metre meter"),
    "volume": ("l L", "litre liter"),
    "time": ("s", "second"),
    "amount": ("mol", "mole"),
    "molarity": ("M", "molar"),
    "frequency": ("Hz", "hertz"),
    "power": ("W", "watt"),
    "work": ("Wh", ""),
    "voltage": ("V", "volt"),
    "current": ("A", "ampere"),
    "energy": ("J", "joule"),
    "heat": ("cal", "calorie"),
    "particle energy": ("eV", "electronvolt"),
    "pressure": ("Pa", "pascal"),
    "force": ("N", "newton"),
    "dose": ("Gy", ""),
    "effective dose": ("Sv", "sievert"),
    "molecular mass": ("Da", "dalton"),
    "bytes": ("B", "byte"),
    "bit rate": ("bps", ""),
    "bases": ("bp", ""),
}
_OTHERS = {
    "time": "1 sec, 60 min minute, 3600 h hr hour, 86400 day, 604800 wk week, 2629800 month, 31557600 yr year, "
    "315576000 decade, 3155760000 century centuries",
    "mass": "1e-6 mcg, 1e3 kilo, 1e6 ton tonne, 453.59237 lb, 28.349523125 oz ounce",
    "length": "1e-6 micron, 0.0254 inch inches, 0.3048 ft foot feet, 0.9144 yd yard, 1609.344 mi mile, 1852 nmi",
    "volume": "1e-3 cc, 3.785411784 gallon",
    "area": "1e4 ha hectare, 4046.8564224 acre",
    "bytes": "1e3 KB",
    "pressure": "133.322 mmHg, 1e5 bar, 101325 atm, 6894.76 psi",
    "celsius": "1 celsius centigrade",
    "fahrenheit": "1 fahrenheit",
    "kelvin": "1 K kelvin",
    "percent": "1 percent, 1e-4 ppm, 1e-7 ppb",
    "times": "1 times fold",
    "dollars": "1 $ dollar USD, 0.01 cent",
    "euros": "1 € euro EUR",
    "pounds": "1 £ pound GBP",
    "yen": "1 ¥ yen",
    "international units": "1 IU",
    "loudness": "1 dB decibel",
    "turns": "1 revolution rotation",
    "beats": "1 beat",
}
_POWERS = {"square": ("area", 2, "2²"), "cubic": ("volume", 3, "3³")}
_RATES = (
    "mph mi h, kph km h, kmh km h, kmph km h, knot nmi h, knots nmi h, mpg mi gallon, rpm rotation min, bpm beat min"
)
_PERIODS = (
    "hourly h, daily day, nightly day, weekly week, monthly month, yearly year, annual year, annually year, annum year"
)


def raised(power: str, length: Unit) -> Unit:
    """`power` is square or cubic. Volumes are in litres."""
    dimension, exponent, _ = _POWERS[power]
    return dimension, length[1] ** exponent * (1000 if dimension == "volume" else 1)


def _table() -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    for prefixes, power in _PREFIXES.items():
        short, long = prefixes.split(" ")
        for dimension, (symbols, names) in _METRIC.items():
            words = [short + symbol for symbol in symbols.split()]
            words += [long + name + plural for name in names.split() for plural in ("", "s")]
            units |= dict.fromkeys(words, (dimension, Decimal(10) ** power))
    for dimension, entries in _OTHERS.items():
        for size, *words in map(str.split, entries.split(",")):
            units |= {word + plural: (dimension, Decimal(size)) for word in words for plural in ("", "s")}
    for name, (_, _, marks) in _POWERS.items():
        units |= {word + mark: raised(name, units[word]) for word in ("mm", "cm", "m", "km", "ft") for mark in marks}
    return {word: unit for word, unit in units.items() if word not in ("us", "pm", "A", "B", "N")}


UNITS = _table()
# One word for a unit and what it is per, and words that state the latter alone.
RATES = {word: (UNITS[unit], UNITS[per]) for word, unit, per in map(str.split, _RATES.split(","))}
PERIODS = {word: UNITS[unit] for word, unit in map(str.split, _PERIODS.split(","))}
