"""What differs between R's texts for one estimator and another. `LAYOUTS` is the one table that picks."""

import math
from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from regcli.model.fit import Fit
from regcli.render.grid import padded
from regcli.render.numbers import format_column, format_general, format_one, format_p_values, significant
from regcli.render.text.statistics import Columns, Role, statistics_lines

Headings = list[tuple[str, Role, str]]
"""Each column's heading, its role in rounding, and its name in the table."""
_DF: Headings = [("Df", "count", "df")]


class AnovaLayout(NamedTuple):
    title: str
    columns: Headings
    before_response: tuple[str, ...] = ()
    after_response: tuple[str, ...] = ()


class Layout(NamedTuple):
    footer: Callable[[Fit, int], list[str]]
    """Of the summary, from the digits."""
    anova: Callable[[Fit, int | None], AnovaLayout]
    """From the type of the tests, which is None for several models."""


def _dropped_lines(fit: Fit) -> list[str]:
    dropped = int(fit.statistics.n_dropped)
    noun = "observation" if dropped == 1 else "observations"
    return [f"  ({dropped} {noun} deleted due to missingness)"] if dropped else []


def _lm_footer(fit: Fit, digits: int) -> list[str]:
    statistics = fit.statistics.row()
    sigma = format_one(significant(statistics["sigma"], digits), 7)
    lines = [
        f"Residual standard error: {sigma} on {fit.statistics.df_residual:.0f} degrees of freedom",
        *_dropped_lines(fit),
    ]
    r_squared, adjusted, f = (
        format_general(statistics[key], digits) for key in ("r_squared", "adj_r_squared", "statistic")
    )
    if statistics["df"] > 0 or fit.effects:
        lines.append(f"Multiple R-squared:  {r_squared},\tAdjusted R-squared:  {adjusted} ")
    if statistics["df"] > 0:
        if fit.effects:
            lines.append(f"Within R-squared:  {format_general(statistics['within_r_squared'], digits)}")
        p_value = format_p_values([statistics["p_value"]], digits)[0].replace("NaN", "NA")
        lines.append(f"F-statistic: {f} on {statistics['df']:.0f} and {fit.df_test:.0f} DF,  p-value: {p_value}")
    return lines


def instrument_test_title(test: str, term: str | None) -> str:
    title = {"weak_instruments": "Weak instruments", "wu_hausman": "Wu-Hausman", "sargan": "Sargan"}[test]
    return f"{title} ({term})" if term else title


def _iv_footer(fit: Fit, digits: int) -> list[str]:
    names = [instrument_test_title(test.test, test.term) for test in fit.tests]
    columns: Columns = [
        ("Df", "count", [test.df for test in fit.tests]),
        ("Statistic", "test", [test.statistic for test in fit.tests]),
        ("p-value", "p", [test.p_value for test in fit.tests]),
    ]
    table = takewhile(lambda line: line != "---", statistics_lines(names, columns, digits, "NA"))
    gap = [""] if fit.effects else []
    return [*gap, "Tests of the instruments:", *table, "", *_lm_footer(fit, digits)]


def _glm_footer(fit: Fit, digits: int) -> list[str]:
    statistics = fit.statistics.row()
    deviances = format_column([statistics["null_deviance"], statistics["deviance"]], max(5, digits + 1))
    dfs = padded([f"{statistics[key]:.0f}" for key in ("df_null", "df_residual")])
    aic = fit.statistics.aic if fit.family.log_density else None
    return [
        f"(Dispersion parameter for {fit.family.r_name} family taken to be {format_one(fit.dispersion, 7)})",
        "",
        f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
        f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
        *_dropped_lines(fit),
        f"AIC: {format_one(aic, max(4, digits + 1))}",
        "",
        f"Number of Fisher Scoring iterations: {statistics['iterations']:.0f}",
    ]


def _negative_binomial_footer(fit: Fit, digits: int) -> list[str]:
    statistics = fit.statistics.row()
    theta, error = statistics["theta"], statistics["theta_std_error"]
    # Theta has the decimals that give its standard error three digits.
    decimals = max(2 - math.floor(math.log10(error)), 0) if error > 0 else 0
    lines = [*_glm_footer(fit, digits), "", ""]
    if math.isfinite(theta):
        lines += [f"              Theta:  {theta:.{decimals}f} ", f"          Std. Err.:  {error:.{decimals}f} "]
    else:
        lines += ["              Theta:  Inf "]
    return [*lines, "", f" 2 x log-likelihood:  {2 * fit.statistics.log_lik:.{decimals or 3}f} "]


def _quantile_footer(fit: Fit, digits: int) -> list[str]:
    statistics = fit.statistics.row()
    loss, share = (format_one(statistics[key], digits) for key in ("pinball", "pseudo_r_squared"))
    return [
        f"Quantile: {statistics['tau']:g}, with standard errors from the local density (nid)",
        f"Pinball loss: {loss} on {fit.statistics.df_residual:.0f} degrees of freedom",
        *_dropped_lines(fit),
        f"Pseudo R-squared:  {share}",
    ]


def _f_test(heading: str) -> Headings:
    return [(heading, "test", "statistic"), ("Pr(>F)", "p", "p_value")]


def _lm_anova(fit: Fit, kind: int | None) -> AnovaLayout:
    if kind in (2, 3):
        return AnovaLayout(
            f"Anova Table (Type {'I' * kind} tests)", [("Sum Sq", "size", "sum_sq"), *_DF, *_f_test("F value")]
        )
    columns: Headings = [*_DF, ("Sum Sq", "size", "sum_sq"), ("Mean Sq", "size", "mean_sq"), *_f_test("F value")]
    if kind is None:
        left: Headings = [("Res.Df", "count", "df_residual"), ("RSS", "size", "rss")]
        columns = [*left, *_DF, ("Sum of Sq", "size", "sum_sq"), *_f_test("F")]
    return AnovaLayout("Analysis of Variance Table", columns)


def _glm_anova(fit: Fit, kind: int | None) -> AnovaLayout:
    title, is_wald = "Analysis of Deviance Table", fit.spec.vcov.is_robust
    test: Headings
    if kind in (2, 3):
        test = [("Chisq" if is_wald else "LR Chisq", "size", "statistic"), *_DF, ("Pr(>Chisq)", "p", "p_value")]
        if is_wald and not math.isinf(fit.df_test):
            test = [*_DF, *_f_test("F")]
        return AnovaLayout(f"{title} (Type {'I' * kind} tests)", test)
    fall: Headings = [*_DF, ("Deviance", "size", "deviance")]
    left: Headings = [("Resid. Df", "count", "df_residual"), ("Resid. Dev", "size", "residual_deviance")]
    wald: Headings = [("Chisq", "test", "statistic")] if is_wald else []
    test = [*wald, ("Pr(>Chi)", "p", "p_value")] if math.isinf(fit.df_test) else _f_test("F")
    if kind is None:
        return AnovaLayout(title, left + fall + test)
    model = f"Model: {fit.family.r_name}, link: {fit.family.link.name}"
    return AnovaLayout(title, fall + left + test, (model, ""), ("", "Terms added sequentially (first to last)", "", ""))


def _negative_binomial_anova(fit: Fit, kind: int | None) -> AnovaLayout:
    if kind is not None or fit.spec.vcov.is_robust:
        return _glm_anova(fit, kind)
    left: Headings = [
        ("theta", "size", "theta"),
        ("Resid. df", "count", "df_residual"),
        ("log-lik.", "size", "log_lik"),
    ]
    test: Headings = [("LR stat.", "size", "statistic"), ("Pr(Chi)", "p", "p_value")]
    return AnovaLayout("Likelihood ratio tests of Negative Binomial Models", left + _DF + test)


_LM, _GLM, _IV = Layout(_lm_footer, _lm_anova), Layout(_glm_footer, _glm_anova), Layout(_iv_footer, _lm_anova)
_NEGATIVE_BINOMIAL = Layout(_negative_binomial_footer, _negative_binomial_anova)
LAYOUTS = {
    **dict.fromkeys(("lm", "feols"), _LM),
    **dict.fromkeys(("glm", "feglm"), _GLM),
    **dict.fromkeys(("iv", "feiv"), _IV),
    **dict.fromkeys(("glm.nb", "fenegbin"), _NEGATIVE_BINOMIAL),
    "rq": Layout(_quantile_footer, _lm_anova),
}
