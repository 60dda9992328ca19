"""The rows that --subset chooses, for a command that has no model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from regcli.data.cells.column_type import Use
from regcli.data.chunk import Chunk
from regcli.data.source import Source
from regcli.design.functions import traits
from regcli.design.scope import Scope, check_calls
from regcli.design.uses import strictest, uses_in
from regcli.engine.load import Table
from regcli.errors import DataError
from regcli.formula.parser import fail, parse
from regcli.formula.syntax import Node
from regcli.model.selection import Account, Gaps, sift
from regcli.model.spec import is_column, require_columns
from regcli.notes import Notes, counted, listed


def without_lags(texts: Sequence[str], refusal: str) -> tuple[Node, ...]:
    """The conditions, parsed. `refusal` is the message for one that looks back."""
    conditions = tuple(map(parse, texts))
    for node in conditions:
        check_calls(node)
        for part in node.walk():
            if traits(part).looks_back:
                fail(part, refusal)
    return conditions


def _chosen(conditions: Sequence[Node], scope: Scope, chunk: Chunk) -> tuple[Chunk, Account]:
    sifted = sift(chunk, Gaps(), conditions, scope)
    return chunk.where(sifted.keep), sifted.account()


@dataclass(frozen=True)
class Subset:
    conditions: tuple[Node, ...]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Subset:
        return cls(without_lags(texts, "an earlier value needs --time, which only the commands with a formula take"))

    @property
    def names(self) -> list[str]:
        return [name for node in self.conditions for name in node.names]

    def uses(self, source: Source) -> dict[str, Use]:
        uses = strictest(pair for node in self.conditions for pair in uses_in(node) if is_column(pair[0], source))
        require_columns(uses, source, self.conditions)
        return uses

    def rows_of(self, table: Table, notes: Notes) -> Table:
        if not self.conditions:
            return table
        scope = Scope(table.dates)
        scope.learn(self.conditions, table.data)
        data, account = table.data.transform(partial(_chosen, self.conditions, scope))
        if not data.rows:
            raise DataError(f"no rows are left: of {counted(account.read, 'row')}, {listed(account.reasons())}")
        account.tell(0, notes)
        return replace(table, data=data)
