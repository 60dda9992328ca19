"""From the command line to models: fitted now, or read from a file."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from regcli.cli.session import Session
from regcli.data.cells.column_type import Use
from regcli.data.names import clean
from regcli.data.source import Source
from regcli.design.uses import strictest
from regcli.engine.groups import Key, group_name
from regcli.engine.load import Table
from regcli.errors import UsageError
from regcli.formula.parser import fail, parse
from regcli.formula.parts import parse_formula
from regcli.formula.syntax import LINE, Node, each_condition
from regcli.model.codings import refuse_identifiers
from regcli.model.covariances.classical import Classical
from regcli.model.covariances.vcov import Vcov
from regcli.model.estimators.choice import choose_estimator
from regcli.model.fit import Fit, FitWithRows, separation_warning
from regcli.model.fitting import fit_model
from regcli.model.spec import Spec
from regcli.notes import Notes, listed

if TYPE_CHECKING:
    from regcli.model.model_set import ModelSet

T = TypeVar("T")


def _chosen_vcov(text: str | None) -> Vcov:
    if text is None:
        return Classical()
    from regcli.model.covariances.choice import parse_vcov

    return parse_vcov(text)


def specify(session: Session, text: str, with_vcov: bool = True) -> Spec:
    options, formula = session.settings.model, parse_formula(text)
    spec = Spec(
        formula=formula,
        estimator=choose_estimator(formula, options.family, options.link, options.quantile),
        weights=None if options.weights is None else parse(options.weights),
        conditions=tuple(map(parse, options.subset)),
        center=options.center,
        baselines={name: clean(level) for name, level in options.ref},
        time=None if options.time is None else parse(options.time),
        panel=options.panel,
        vcov=_chosen_vcov(options.vcov if with_vcov else None),
    )
    spec.check()
    for power in (*formula.main.idle_powers, *(formula.instruments.idle_powers if formula.instruments else ())):
        message = f"among terms {power.text} means just {power.children()[0].text}"
        fail(power, message, f"For the power, write I({power.text}).")
    return spec


def open_for(
    session: Session, path: str, specs: Sequence[Spec], is_copied: bool = False
) -> tuple[list[Spec], Source, dict[str, Use]]:
    source = session.open(path, [name for spec in specs for name in spec.names()], is_copied)
    specs = [spec.bound(source, session.by) for spec in specs]
    for spec in specs:
        for warning in spec.formula.main.warnings:
            session.notes.warn(warning)
    uses = strictest(pair for spec in specs for pair in spec.uses(source).items())
    if len(specs) == 1 and not session.by:
        refuse_identifiers(specs[0], source, uses)
    return specs, source, uses


def load_for(session: Session, path: str, specs: Sequence[Spec], is_copied: bool = False) -> tuple[list[Spec], Table]:
    specs, source, uses = open_for(session, path, specs, is_copied)
    return specs, session.load(source, uses)


def load_one(session: Session, path: str, formula: str, is_copied: bool = False) -> tuple[Spec, Table]:
    (spec,), table = load_for(session, path, [specify(session, formula)], is_copied)
    return spec, table


def each_fit(
    session: Session, spec: Spec, table: Table, work: Callable[[FitWithRows, Notes], T]
) -> Iterator[tuple[Key, T]]:
    return session.each(table, lambda rows, notes: work(fit_model(spec, rows, notes), notes))


def applicable_conditions(spec: Spec, columns: Collection[str], source: Source, notes: Notes) -> Iterator[Node]:
    """Those of a fit's subset that other rows can be held to. `columns` are those that the fit read."""
    for node in (part for whole in spec.conditions for part in each_condition(whole)):
        if LINE in node.names:
            notes.note(f"{node.text} was about the lines of the fit's own file, and is not applied")
        elif lacking := [name for name in node.names if name in columns and not source.has(name)]:
            notes.note(f"{source.label} has no column {listed(lacking)}, so {node.text} is not applied")
        else:
            yield node


def load_saved(session: Session, path: str, allowed: Sequence[str] = ()) -> ModelSet:
    """`allowed` are the model options to which the command gives a meaning of its own."""
    from regcli.model.saved.file import load_models

    models = load_models(path)
    if given := [option for option in session.settings.model.given() if option not in allowed]:
        raise UsageError(f"{given[0]} cannot change a saved model", "Give it to regcli fit when you save the model.")
    session.output.targets.protect([path])
    session.by = models.by
    for key, model in models.groups.items():
        if model.fit.separated:
            group = f"{group_name(models.by, key)}: " if key else ""
            session.notes.warn(group + separation_warning(model.fit))
    return models


def each_estimate(
    session: Session,
    path: str,
    formulas: Sequence[str],
    check: Callable[[Spec], None],
    work: Callable[[Fit, FitWithRows | None, Notes], T],
) -> list[tuple[Key, T]]:
    """For commands that take either DATA FORMULA or a saved model, which comes without its rows."""
    if formulas:
        spec, table = load_one(session, path, formulas[0])
        check(spec)
        return list(each_fit(session, spec, table, lambda fitted, notes: work(fitted.fit, fitted, notes)))
    models = load_saved(session, path)
    check(models.spec)
    return [(key, work(model.fit, None, session.notes)) for key, model in models.groups.items()]
