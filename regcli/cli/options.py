"""The options that commands share, each defined once so that it means the same everywhere."""

from __future__ import annotations

import codecs
import contextlib
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click

from regcli import limits
from regcli.cli.completion import complete_columns, complete_vcov

FAMILIES = (
    "gaussian",
    "binomial",
    "quasibinomial",
    "poisson",
    "quasipoisson",
    "negative-binomial",
    "gamma",
    "inverse-gaussian",
    "tweedie:P",
)
LINKS = ("identity", "log", "logit", "probit", "cloglog", "cauchit", "inverse", "sqrt")
FORMATS = ("text", "json", "csv", "tsv", "md", "latex", "html")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class Option(click.Option):
    """An option under a heading in the help.

    Two different values for an option that takes one are refused, unless it `is_overridable`: then the last counts,
    so that an alias can set a default.
    """

    def __init__(
        self,
        *names: str,
        section: str = "Options",
        convert: Callable[[Any], Any] = lambda value: value,
        is_overridable: bool = False,
        **settings: Any,
    ) -> None:
        self.section, self._convert = section, convert
        self._takes_one = not (is_overridable or settings.get("multiple") or settings.get("is_flag"))
        self._usual = settings.pop("default", None) if self._takes_one else None
        if self._takes_one:
            settings["multiple"] = True
        super().__init__(names, callback=self._settle, **settings)

    def _settle(self, context: click.Context, parameter: click.Parameter, value: Any) -> Any:
        if self._takes_one:
            if len(set(value)) > 1:
                raise click.UsageError(f"{self.opts[-1]} is given more than once, and takes one value.", context)
            value = value[0] if value else self._usual
        return None if value is None else self._convert(value)


def names_in(lists: Sequence[str]) -> tuple[str, ...]:
    """From comma-separated lists, in which a name with a comma goes in backticks."""
    names = (name.strip().strip("`") for text in lists for name in re.findall(r"(?:`[^`]*`|[^,])+", text))
    return tuple(dict.fromkeys(filter(None, names)))


def column_list(*names: str, **settings: Any) -> Option:
    return Option(*names, metavar="COLS", multiple=True, convert=names_in, shell_complete=complete_columns, **settings)


def _terms_in(lists: Sequence[str]) -> tuple[str, ...]:
    """As `names_in`, where a comma within brackets is part of a term as well."""
    terms, depth = [], 0
    for text in lists:
        terms.append("")
        for piece in re.findall(r"`[^`]*`|.", text, re.DOTALL):
            depth += (piece == "(") - (piece == ")")
            if piece == "," and depth <= 0:
                terms.append("")
            else:
                terms[-1] += piece
    return tuple(dict.fromkeys(filter(None, (re.sub(r"^`([^`]*)`$", r"\1", term.strip()) for term in terms))))


def term_list(*names: str, **settings: Any) -> Option:
    return Option(*names, metavar="COLS", multiple=True, convert=_terms_in, shell_complete=complete_columns, **settings)


def assignments(texts: Sequence[str]) -> list[tuple[str, str]]:
    pairs = [re.fullmatch(r"\s*(`[^`]+`|[^=]+?)\s*=(.*)", text, re.DOTALL) for text in texts]
    if not all(pairs):
        raise click.BadParameter("write a column, = and a value, with no space between them.")
    return [(pair[1].strip("`"), pair[2]) for pair in pairs if pair]


def _baselines(texts: Sequence[str]) -> list[tuple[str, str]]:
    pairs = list(dict.fromkeys(assignments(texts)))
    if len(dict(pairs)) < len(pairs):
        raise click.BadParameter("a column has one baseline, and is given two.")
    return pairs


def finite(value: float) -> float:
    if not math.isfinite(value):
        raise click.BadParameter("it must be a finite number.")
    return value


def _level(value: float) -> float:
    if not 0 < value < 1:
        raise click.BadParameter("it must lie between 0 and 1, as in 0.95.")
    return value


def _tau(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 1e-6 <= float(text) <= 1 - 1e-6:
            return float(text)
    raise click.BadParameter("give one number from 0.000001 to 0.999999, as in 0.5 for the median.")


def _family(text: str) -> str:
    name, _, power = text.lower().partition(":")
    if name == "tweedie":
        if not (re.fullmatch(r"1\.\d+", power) and 1 < float(power) < 2):
            raise click.BadParameter("tweedie takes a power between 1 and 2, as in tweedie:1.5.")
        return f"{name}:{float(power)}"
    if power or name not in FAMILIES:
        raise click.BadParameter(f"{text!r} is not one of {', '.join(FAMILIES)}.")
    return name


def _complete_family(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    names = (name.replace(":P", ":1.5") for name in FAMILIES)
    return [name for name in names if name.startswith(typed)]


def _delimiter(text: str) -> str:
    delimiter = _DELIMITER_NAMES.get(text.lower(), text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
        raise click.BadParameter("it must be one ASCII character, or tab or space.")
    return delimiter


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"there is no encoding {name}; some are utf-8, cp1250 and shift_jis.") from None
    return codecs.lookup(name).name


_model = partial(Option, section="Model")
_input = partial(Option, section="Input")
_output = partial(Option, section="Output")
_running = partial(Option, section="Running")
_mail = partial(Option, section="Mail")

BY = column_list("--by", section="Model", help="Work on each group of rows apart.")
SUBSET = _model(
    "--subset",
    metavar="EXPR",
    multiple=True,
    shell_complete=complete_columns,
    help="Use only the rows where EXPR is true. Repeatable.",
)
REF = _model(
    "--ref",
    metavar="COL=LEVEL",
    multiple=True,
    convert=_baselines,
    shell_complete=complete_columns,
    help="Make LEVEL the baseline of COL.",
)
TIME = _model("--time", metavar="EXPR", shell_complete=complete_columns, help="When each row is: a date or a number.")
PANEL = column_list("--panel", section="Model", help="Whose each row is, where several share a time.")
MODEL = (
    _model(
        "--family",
        convert=_family,
        shell_complete=_complete_family,
        metavar="NAME",
        help=f"Fit a glm: {', '.join(FAMILIES)} with 1 < P < 2.",
    ),
    _model("--link", type=click.Choice(LINKS), metavar="NAME", help=f"The glm's link: {', '.join(LINKS)}."),
    _model("--quantile", metavar="TAU", convert=_tau, help="Fit this quantile; 0.5 is the median."),
    _model("--weights", metavar="EXPR", shell_complete=complete_columns, help="A weight for each row."),
    SUBSET,
    column_list("--center", section="Model", help="Subtract these columns' means first."),
    REF,
    _model(
        "--vcov",
        metavar="KIND",
        shell_complete=complete_vcov,
        help="Standard errors: classical, hc0 to hc3, cluster:COL[,COL], nw[:LAG] or dk[:LAG].",
    ),
    TIME,
    PANEL,
    BY,
)
INPUT = (
    _input("-d", "--delimiter", metavar="CHAR", convert=_delimiter, help="The separator, or tab or space."),
    _input("--decimal", type=click.Choice(".,"), help="The decimal mark."),
    _input("-e", "--encoding", metavar="NAME", convert=_encoding, help="If not UTF-8, UTF-16 or Windows-1252."),
    _input("--skip", type=click.IntRange(0), metavar="N", help="The header is the first row after N lines."),
    _input("--last-line", type=click.IntRange(1), metavar="N", help="The table ends at line N."),
    _input("--comment", metavar="MARK", help="Leave out all lines that begin with MARK; with '', none."),
    _input("--quotes", type=click.Choice(["none", "backslash"]), help='No cell is quoted; or a quote in one is \\".'),
    _input("--totals", type=click.Choice(["drop", "keep"]), help="What to do with rows that sum up others."),
    _input("--no-header", is_flag=True, help="Call the columns V1, V2 and so on."),
    _input("--sheet", metavar="NAME", help="A workbook's sheet, by name or number."),
    _input("--date-format", metavar="FORMAT", help="How dates are written, as in %d/%m/%Y."),
    _input(
        "--na",
        metavar="TOKEN",
        multiple=True,
        help="What marks a missing value, in place of the usual tokens. Repeatable.",
    ),
)
OUTPUT_FILE = _output(
    "-o",
    "--output",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Write to FILE, whose extension picks the format.",
)
QUIET = _output("-q", "--quiet", is_flag=True, help="No notes or progress; warnings remain.")
RUNNING = (
    _running(
        "--threads",
        is_overridable=True,
        type=click.IntRange(1, 256),
        metavar="N",
        help="By default one for each core, up to 8.",
    ),
    _running("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
)
USUAL_LEVEL = 0.95
LEVEL = Option(
    "--level",
    type=float,
    default=USUAL_LEVEL,
    metavar="P",
    convert=_level,
    help="The intervals' level; 0.95 by default.",
)
EXPONENTIATE = Option("--exponentiate", is_flag=True, help="Give odds ratios or rate ratios.")
METHOD = Option("--method", type=click.Choice(["profile", "wald"]), help="For a glm; profile by default, as in R.")
TYPE = Option("--type", "scale", type=click.Choice(["response", "link"]), help="A glm's scale; response by default.")
BACK_TRANSFORM = Option("--back-transform", is_flag=True, help="Give a logged response in its own units.")
OVER = Option(
    "--over", metavar="COL", shell_complete=complete_columns, help="Average over the rows of each level apart."
)
CI = Option("--ci", is_flag=True, help="Show each estimate's confidence interval.")
KEEP = Option(
    "--keep",
    metavar="TERMS",
    multiple=True,
    shell_complete=complete_columns,
    help="Show only these terms, coefficients or columns; * is any text.",
)
DROP = Option("--drop", metavar="TERMS", multiple=True, shell_complete=complete_columns, help="Do not show these.")
COLUMNS = column_list("-c", "--columns", help="Only these columns, separated by commas.")
PLOT = Option(
    "--plot",
    type=click.Path(readable=False),
    metavar="FILE",
    help="Draw to a .png, .svg or .pdf file, or to the terminal with -.",
)
NEW = Option("--new", type=click.Path(readable=False), metavar="DATA", help="Take the predictors from these rows.")
AT = Option(
    "--at",
    metavar="COL=A,B",
    multiple=True,
    convert=assignments,
    shell_complete=complete_columns,
    help="Set a predictor to values, a range A:B, its mean or its median. Several make a grid.",
)
AHEAD = Option(
    "--ahead",
    type=click.IntRange(1, limits.FORECAST_STEPS),
    metavar="N",
    help="Forecast the next N times of each unit.",
)
MAIL = (
    _mail("--to", metavar="ADDRESS", multiple=True, help="A recipient of the eml output. Repeatable."),
    _mail("--from", "sender", metavar="ADDRESS", help="Its sender."),
    _mail("--subject", metavar="TEXT", help="Its subject."),
)


def output(formats: Sequence[str] = FORMATS) -> tuple[Option, ...]:
    return (
        _output(
            "-f",
            "--format",
            is_overridable=True,
            type=click.Choice(formats),
            metavar="NAME",
            help=f"{', '.join(formats)}.",
        ),
        _output("--table", metavar="NAME", help="Print this one of the result's tables."),
        OUTPUT_FILE,
        _output(
            "--digits",
            is_overridable=True,
            type=click.IntRange(1, 22),
            metavar="N",
            help="Significant digits in output for people.",
        ),
        _output("--verbatim", is_flag=True, help="Do not guard CSV cells that a spreadsheet would run."),
        QUIET,
    )


USUAL = (*INPUT, *output(), *RUNNING)
