"""A model in plain sentences. A term gets a right reading or none, and nothing is said to cause anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from regcli.analysis.confint import profiles_by_default
from regcli.analysis.term_inputs import inputs_by_term
from regcli.analysis.words.averages import average_readings
from regcli.analysis.words.reader import Reader, coefficient_reader, is_overdispersed, response_reader
from regcli.design.lags import inputs_of
from regcli.formula.syntax import Name
from regcli.formula.terms import indicator
from regcli.model.baseline import Baseline
from regcli.model.estimators.estimator import Ability
from regcli.model.fit import Fit, FitWithRows
from regcli.notes import figure, listed
from regcli.numeric.links import LINKS

_MOST_VALUES_AT_INTERCEPT = 4
_WITH_THE_DATA = "regcli effects, given the data, reads"


def _terms(fit: Fit, reader: Reader, fitted: FitWithRows | None) -> Iterator[str]:
    design, main = fit.design, fit.formula.main
    names = inputs_by_term(fit.formula).values()
    uses = Counter(name for own in names for name in own)
    uses.update(each.name for offset in main.offsets for each in inputs_of(offset))
    unread, read = [], 0
    for term, label, columns, own in zip(main.terms, main.labels, design.term_columns, names, strict=True):
        if label in fit.separated:
            continue
        coding, node = design.codings[term[0]], main.variables[term[0]]
        if len(term) == 1 and (call := indicator(node)):
            what = f"the slope in {call.multiplier.text}" if call.multiplier else "the difference"
            against = f", against {listed(coding.references)}" if coding.references else ""
            yield f"The coefficients of {label} give {what} at each value of {call.factor.text}{against}."
            continue
        stands_alone = len(term) == 1 and all(uses[name] == 1 for name in own)
        if stands_alone and coding.is_factor and not coding.is_ordered and len(columns) < len(coding.labels):
            yield from reader.factor(node, coding.labels, columns)
        elif stands_alone and not coding.is_factor and len(columns) == 1:
            yield from reader.number(node, columns.start)
        else:
            unread.append(label)
            continue
        read += 1
    if unread and fitted:
        yield f"The coefficients of {listed(unread)} cannot be read one at a time, so they are read together."
        # Odds are read for single coefficients only. The probabilities that follow cover every predictor.
        if fit.family.link.name != "logit":
            yield from average_readings(fitted, reader, LINKS["identity"], unread)
        read += 1
    elif unread:
        yield f"The coefficients of {listed(unread)} cannot be read one at a time; {_WITH_THE_DATA} them together."
    if fitted and fit.family.link.name == "logit":
        yield from average_readings(fitted, response_reader(fit, reader.baseline), fit.family.link, main.labels)
    if read and fit.effects:
        effects = listed(effect.label for effect in fit.formula.absorbed)
        yield f"Each comparison allows for the effects of {effects}, and so rests on differences within their levels."
    if read and len(main.terms) > 1:
        yield "Each comparison is between rows that are alike in the other predictors."


def _intercept(fit: Fit, reader: Reader) -> Iterator[str]:
    design, main, scopes = fit.design, fit.formula.main, fit.evaluator.scopes
    if not design.intercept or main.offsets or reader.log_scale is not None or fit.separated:
        return
    if len(main.terms) > _MOST_VALUES_AT_INTERCEPT or any(len(term) > 1 for term in main.terms):
        return
    values, is_at_zero = [], False
    for label, node in main.variables.items():
        coding = design.codings[label]
        if not isinstance(node, Name) or coding.is_ordered or scopes.terms.is_date(node):
            return
        if coding.is_factor:
            values.append(f"{label} is {coding.labels[0]}")
        elif node.name in scopes.terms.centres:
            values.append(f"{label} is at its mean")
        else:
            values.append(f"{label} is 0")
            is_at_zero = is_at_zero or 0 not in reader.baseline.two_values.get(label, ())
    subject = reader.subject
    if scopes.response.centres:
        subject += f", with {listed(scopes.response.centres)} measured from its mean,"
    where = f" where {listed(values)}" if values else ""
    caution = ", which may lie far from the data" if is_at_zero else ""
    yield (
        f"The intercept, {figure(fit.coefficients[0])}, is the fitted value of {subject}{where}".rstrip(",")
        + f"{caution}."
    )


def _readings(fit: Fit, baseline: Baseline, fitted: FitWithRows | None) -> Iterator[str]:
    reader = coefficient_reader(fit, baseline)
    if fit.separated:
        yield (
            f"Some rows are predicted perfectly by {listed(fit.separated)} (separation), "
            "which has no finite estimate and is not read here."
        )
    if reader is None:
        unit = f"coefficients have no reading in the units of {fit.formula.response.text}"
        yield f"With the {fit.family.link.name} link, {unit}{'' if fitted else f'; {_WITH_THE_DATA} the predictors'}."
        if fitted and fit.converged:
            yield from average_readings(
                fitted, response_reader(fit, baseline), fit.family.link, fit.formula.main.labels
            )
    elif not fit.is_estimated.all():
        yield "Some terms are aliased, so a single coefficient may stand for several things and is not read here."
    elif fit.converged:
        yield from _terms(fit, reader, fitted)
        yield from _intercept(fit, reader)
        if reader.has_given_intervals and profiles_by_default(fit):
            yield "These are Wald intervals, as from regcli confint --method wald; its default ones differ a little."
    if is_overdispersed(fit, baseline):
        yield (
            f"The variance is {figure(baseline.overdispersion)} times what the {fit.family.name} family assumes, so "
            "the standard errors are too small and no intervals are given; "
            f"{fit.family.looser} allows for it."
        )


def _share_explained(fit: Fit) -> Iterator[str]:
    statistics, main = fit.statistics, fit.formula.main
    if not fit.converged:
        yield "The fit did not converge, so its coefficients are not read."
    elif not statistics.null_loss > 0 or not fit.has(Ability.LEAST_LOSS):
        return
    elif not fit.has(Ability.SUMS_OF_SQUARES):
        subject = "The predictors and the absorbed effects" if fit.effects else "The predictors"
        yield f"{subject} account for {1 - statistics.loss / statistics.null_loss:.1%} of the deviance."
    elif fit.dispersion > 0:
        offset = ", after the offset" if main.offsets else ""
        about = "" if fit.design.has_constant else " about zero (not about its mean, as there is no intercept)"
        about += ", with the absorbed effects" if fit.effects else ""
        yield (
            f"The model accounts for {1 - statistics.loss / statistics.null_loss:.1%} of the variation in "
            f"{fit.formula.response.text}{offset}{about}: that is R-squared."
        )


def _caution(fit: Fit) -> str:
    endogenous, instruments = fit.formula.endogenous, fit.formula.instruments
    if not (endogenous and instruments):
        return "These are associations in the data; they do not show that one thing causes another."
    return (
        f"The estimate for {listed(endogenous.labels)} rests on its variation with {listed(instruments.labels)}. It is "
        f"a cause only if that bears on {fit.formula.response.text} in no other way, which the data cannot show."
    )


def explain(fit: Fit, baseline: Baseline, fitted: FitWithRows | None = None) -> list[str]:
    """What rests on averages over the rows is left out without them."""
    sentences = list(_readings(fit, baseline, fitted))
    if fit.formula.main.terms:
        sentences += _share_explained(fit)
        sentences.append(_caution(fit))
    return sentences
