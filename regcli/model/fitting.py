"""From a specification and a table to a fitted model."""

from collections.abc import Sequence
from dataclasses import replace

from regcli.engine.load import Table
from regcli.model.fit import Fitted
from regcli.model.frame import build_frame, learn_evaluator
from regcli.model.glm import fit_glm
from regcli.model.lm import fit_lm
from regcli.model.robust import with_robust_covariance
from regcli.model.spec import CLASSICAL, Spec
from regcli.notes import Notes, listed


def fit_model(spec: Spec, table: Table, notes: Notes) -> Fitted:
    evaluator = learn_evaluator(spec, table, notes)
    frame = build_frame(evaluator, table, notes)
    fitted = fit_glm(frame, evaluator, spec.family, notes) if spec.family else fit_lm(frame, evaluator, notes)
    if fitted.solution.rank < frame.design.width:
        aliased = [name for name, known in zip(frame.design.names, fitted.fit.is_estimated, strict=True) if not known]
        notes.note(f"no estimate for {listed(aliased)}: the terms before leave nothing to estimate it from (aliased)")
    return fitted if spec.vcov == CLASSICAL else replace(fitted, fit=with_robust_covariance(fitted))


def fit_on_same_rows(specs: Sequence[Spec], table: Table, notes: Notes) -> list[Fitted]:
    """Each model on the rows that all of them can use."""
    everything = {node.text: node for spec in specs for node in spec.nodes}
    models = []
    for spec in specs:
        own = {node.text for node in spec.nodes}
        companions = tuple(node for text, node in everything.items() if text not in own)
        models.append(fit_model(replace(spec, companions=companions), table, notes))
    if len(specs) > 1 and models[0].frame.account.missing:
        notes.note("all models are fitted on the same rows: those that every one of them can use")
    return models
