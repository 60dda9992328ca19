"""The names that --label gives to coefficients, terms, responses and absorbed effects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from regcli.design.design import Design, Segment
from regcli.errors import UsageError
from regcli.formula.syntax import unspaced
from regcli.notes import listed, quoted

_TIMES = " \N{MULTIPLICATION SIGN} "


def _names(design: Design) -> Iterator[str]:
    formula = design.formula
    yield formula.response.text
    yield from formula.main.labels
    yield from (effect.label for effect in formula.absorbed)
    yield from design.names
    yield from (name for segments in design.segments for each in segments for name in (each.variable, each.name))


def _split(text: str, names: Sequence[str]) -> tuple[list[str], str]:
    """The names that are meant, and their label. Either side may hold = too, so the longest name is taken."""
    for place in reversed([place for place, character in enumerate(text) if character == "="]):
        old, new = text[:place].strip(), text[place + 1 :].strip()
        if meant := [old] if old in names else [name for name in names if unspaced(name) == unspaced(old)]:
            if not new:
                raise UsageError(f"--label {quoted(text)} gives no new name")
            return meant, new
    raise UsageError(
        f"--label {quoted(text)} matches no coefficient, term, response or absorbed effect",
        f"Write OLD=NEW, where OLD is such as {listed(names, 12, 'or')}.",
    )


@dataclass(frozen=True)
class Labels:
    given: Mapping[str, str]

    @classmethod
    def of(cls, texts: Sequence[str], designs: Sequence[Design]) -> Labels:
        names = list(dict.fromkeys(name for design in designs for name in _names(design)))
        given: dict[str, str] = {}
        for text in texts:
            meant, new = _split(text, names)
            for old in meant:
                if given.setdefault(old, new) != new:
                    raise UsageError(f"--label gives {old} two names, {quoted(given[old])} and {quoted(new)}")
        return cls(given)

    def __call__(self, name: str) -> str:
        return self.given.get(name, name)

    def _segment(self, segment: Segment) -> str:
        if segment.name in self.given or segment.variable not in self.given:
            return self(segment.name)
        return f"{self(segment.variable)}: {segment.suffix}"

    def _coefficient(self, name: str, segments: Sequence[Segment]) -> str:
        term = ":".join(each.variable for each in segments)
        if name in self.given:
            return self(name)
        if term in self.given:
            return f"{self(term)}: {_TIMES.join(each.suffix for each in segments if each.suffix)}"
        labelled = list(map(self._segment, segments))
        return name if labelled == [each.name for each in segments] else _TIMES.join(labelled)

    def coefficients(self, design: Design) -> list[str]:
        """Each by its own label, or else its term's, or else those of its variables."""
        labelled = list(map(self._coefficient, design.names, design.segments))
        owners: dict[str, str] = {}
        for name, label in zip(design.names, labelled, strict=True):
            if owners.setdefault(label, name) != name:
                raise UsageError(
                    f"--label gives {owners[label]} and {name} the same name in one model, {quoted(label)}"
                )
        return labelled
