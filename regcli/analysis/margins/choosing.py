"""From the names in --of to the predictors and values that are meant."""

from collections.abc import Sequence

from regcli.analysis.margins.averages import Averaging
from regcli.analysis.margins.focals import Focal, is_absorbed, named
from regcli.analysis.margins.parts import Values
from regcli.data.names import Names
from regcli.errors import DataError, UsageError
from regcli.notes import Notes, listed


def _is_set(focal: Focal, at: Sequence[Values]) -> bool:
    return any(values.part == focal.part for values in at)


def for_effects(averaging: Averaging, of: Sequence[str], at: Sequence[Values], notes: Notes) -> list[Focal]:
    """By default, all that have an effect to give."""
    fit = averaging.fitted.fit
    if of:
        focals = list(
            {each.part: each for name in of for each in named(name, averaging.focals, averaging.fitted)}.values()
        )
        for focal in focals:
            if focal.levels and _is_set(focal, at):
                hint = f"To compare some of its levels, use regcli means --of {focal.name} --at ... --pairwise."
                raise UsageError(f"the effect of {focal.name} compares its levels, so --at cannot set it", hint)
    else:
        if absorbed := [focal.name for focal in averaging.focals if is_absorbed(focal.part, fit)]:
            notes.note(f"no effect is given for {listed(absorbed)}, whose own effects are absorbed")
        focals = [
            each for each in averaging.focals if each.name not in absorbed and not (each.levels and _is_set(each, at))
        ]
    if not focals:
        raise UsageError("the model has no predictor left to give an effect for")
    if constant := [focal.name for focal in focals if focal.levels and len(focal.levels.labels) < 2]:
        if len(constant) == len(focals):
            raise DataError(f"{listed(constant)} has one value in the rows used, so there is nothing to compare")
        notes.note(f"no effect is given for {listed(constant)}, which has one value in the rows used")
    return [focal for focal in focals if focal.name not in constant]


def _levels(name: str, averaging: Averaging, at: Sequence[Values]) -> list[Values]:
    if given := Names([values.part.name for values in at], "--at").candidates(name):
        return [at[given[0]]]
    focals = named(name, averaging.focals, averaging.fitted)
    for focal in focals:
        if not (focal.levels or focal.two_values):
            column = focal.part.step.names[0] if focal.part.step else focal.name
            others = [each.name for each in focals if each.levels]
            hint = f"Give its values, as in --at {column}=A,B" + (f", or write --of '{others[0]}'." if others else ".")
            raise UsageError(f"--of {name}: {focal.name} is a number, and has no levels", hint)
    return [values for focal in focals if (values := focal.levels or focal.two_values)]


def for_means(averaging: Averaging, of: Sequence[str], at: Sequence[Values]) -> tuple[list[Values], int]:
    """The grid, and how many of its first columns hold the means that are compared. Without --of, that is all."""
    chosen = {values.part: values for name in of for values in _levels(name, averaging, at)}
    return [*chosen.values(), *(values for values in at if values.part not in chosen)], len(chosen) or len(at) or 1


def tell_of_balance(averaging: Averaging, grid: Sequence[Values], notes: Notes) -> None:
    for focal in averaging.focals:
        values = focal.two_values or (focal.levels if focal.moments else None)
        if values and not _is_set(focal, grid):
            notes.note(f"{focal.name} has only the values {listed(values.labels)}, which are weighed equally")
    if averaging.fitted.fit.effects:
        notes.note("the absorbed effects are averaged over the rows, not balanced")
