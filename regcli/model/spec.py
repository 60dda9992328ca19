"""A model as the user asked for it, before any data is read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from regcli.data.cells.column_type import Use
from regcli.data.source import Source
from regcli.design.functions import traits
from regcli.design.lags import Input, inputs_of
from regcli.design.scope import BUILT_IN, check_calls
from regcli.design.uses import strictest, uses_in
from regcli.errors import FormulaError, UsageError
from regcli.formula.parser import fail
from regcli.formula.parts import Formula, expand
from regcli.formula.syntax import Call, Literal, Name, Node, all_of, wrapped
from regcli.formula.terms import DOT
from regcli.model.covariances.classical import Classical
from regcli.model.covariances.vcov import Vcov
from regcli.model.estimators.estimator import Ability, Estimator
from regcli.numeric.families import Family

TIME_HINT = "Name the column that says when each row is, as in --time date; --time 'line()' is the file's order."


@dataclass(frozen=True)
class Spec:
    formula: Formula
    estimator: Estimator
    weights: Node | None = None
    conditions: tuple[Node, ...] = ()
    """Those of --subset, which must all hold."""
    center: tuple[str, ...] = ()
    baselines: Mapping[str, str] = field(default_factory=dict)
    vcov: Vcov = field(default_factory=Classical)
    time: Node | None = None
    panel: tuple[str, ...] = ()
    companions: tuple[Formula, ...] = ()
    """Other models, whose missing rows this one must leave out as well."""
    data_name: str = "data"
    carried: tuple[str, ...] = ()
    """Columns that the rows keep as keys for a command's own use. A gap in one leaves no row out."""

    @property
    def family(self) -> Family:
        return self.estimator.family

    @cached_property
    def subset(self) -> Node | None:
        return all_of(self.conditions)

    @property
    def nodes(self) -> list[Node]:
        """Everything that is evaluated for the rows of the model."""
        return [self.formula.response, *self.formula.all_variables.values(), *self._amounts]

    @property
    def _amounts(self) -> list[Node]:
        return [*self.formula.main.offsets, *filter(None, [self.weights, self.time])]

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that say which rows belong together."""
        return (*self.vcov.columns, *self.panel)

    @cached_property
    def inputs(self) -> list[str]:
        """The columns that the predictors and offsets read, in which each lag of a column has a name of its own."""
        nodes = (*self.formula.predictors.values(), *self.formula.main.offsets)
        return list(dict.fromkeys(each.name for node in nodes for each in inputs_of(node)))

    @cached_property
    def lagged_inputs(self) -> frozenset[Input]:
        """With those that an inner call needs to learn its constants."""
        nodes = [*self.nodes, *self.conditions]
        for other in self.companions:
            nodes += [other.response, *other.all_variables.values(), *other.main.offsets]
        parts = (part for node in nodes for part in node.walk() if isinstance(part, Call))
        return frozenset(each for part in parts for each in inputs_of(part) if each.steps)

    def names(self) -> list[str]:
        """Every column that is named, even if only to be removed."""
        nodes = filter(None, [self.formula.tree, self.weights, self.subset, self.time])
        return [name for node in nodes for name in node.names if name != DOT] + [*self.keys, *self.carried]

    def check(self) -> None:
        if self.vcov.is_robust:
            self.estimator.require(Ability.SCORES)
        if self.vcov.needs_leverage:
            self.estimator.require(Ability.LEVERAGE, f"--vcov {self.vcov.text} needs them; hc1 does not.")
        for node in (*self.nodes, *self.conditions):
            check_calls(node)
            for part in node.walk():
                if isinstance(part, Name) and part.name == DOT:
                    fail(part, "a dot can stand only as a term on the right of ~")
                if traits(part).looks_back and (self.time is None or node is self.time):
                    fail(part, "--time cannot use lags" if self.time else "an earlier value needs --time", TIME_HINT)
        if self.time is None and (self.panel or self.vcov.needs_time):
            raise UsageError(f"{'--panel' if self.panel else f'--vcov {self.vcov.text}'} needs --time", TIME_HINT)

    def bound(self, source: Source, excluded: Sequence[str]) -> Spec:
        """With `.` spelled out, as every column that is not in the response, after a | or `excluded`."""
        formula, tree = self.formula, self.formula.tree
        columns = source.data_columns() if DOT in tree.names else []
        names = source.first.names
        if DOT in tree.names:
            elsewhere = (*tree.first.names, *formula.further_names, *excluded)
            taken = {index for name in elsewhere for index in names.candidates(name)}
            # A column that the formula also names keeps the formula's spelling, so that the two are one term.
            spellings = {index: name for name in tree.names if name != DOT for index in names.candidates(name)}
            indexes = (names.index(name) for name in columns)
            formula = expand(tree, [spellings.get(i, names.names[i]) for i in indexes if i not in taken])
        typed = {index: name for name in (*formula.dot, *self.names()) for index in names.candidates(name)}

        def as_typed(name: str) -> str:
            """An option may spell a column otherwise than the formula does."""
            return typed.get(names.index(name), name)

        baselines = {as_typed(name): level for name, level in self.baselines.items()}
        center = tuple(dict.fromkeys(map(as_typed, self.center)))
        return replace(self, formula=formula, center=center, baselines=baselines, data_name=source.stem)

    def uses(self, source: Source) -> dict[str, Use]:
        formula = self.formula
        slopes = [node for effect in formula.absorbed for node in effect.slopes]
        instruments = formula.instruments.variables.values() if formula.instruments else ()
        values = [
            formula.response,
            *formula.variables.values(),
            *slopes,
            *instruments,
            *self._amounts,
            *self.conditions,
        ]
        pairs = [pair for node in values for pair in uses_in(node)]
        pairs += [pair for effect in formula.absorbed for node in effect.keys for pair in uses_in(node, "label")]
        pairs += [(name, "label") for name in (*self.keys, *self.carried)]
        uses = {name: use for name, use in strictest(pairs).items() if is_column(name, source)}
        removed = self.formula.main.removed
        require_columns(uses, source, [*self.nodes, *self.conditions])
        # A misspelt name after a minus sign would leave the column in the model.
        named = (name for node in removed for name in node.names if is_column(name, source) and not source.has(name))
        require_columns(named, source, removed)
        return uses

    def call(self, estimator: Estimator) -> str:
        """As R would echo it, given the estimator as it was fitted."""
        data = Literal(None, self.data_name)
        return wrapped(estimator.call(self.formula.tree, data, self.subset, self.weights))


def is_column(name: str, source: Source) -> bool:
    return name not in BUILT_IN or name in source.first.names.names


def require_columns(names: Iterable[str], source: Source, nodes: Sequence[Node]) -> None:
    """Refuse an unknown column, with a caret where it was typed."""
    for name in names:
        try:
            source.require(name)
        except UsageError as error:
            for part in (part for node in nodes for part in node.walk()):
                if isinstance(part, Name) and part.name == name and part.source:
                    raise FormulaError(error.message, error.hint, part.source, part.offset) from None
            raise
