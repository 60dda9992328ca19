"""What users of Stata and R type first, and what to type here."""

from collections.abc import Mapping

import click


def _by_word(hints: Mapping[str, str]) -> dict[str, str]:
    return {word: hint for words, hint in hints.items() for word in words.split()}


_MODELS = _by_word(
    {
        "logit logistic bernoulli": "--family binomial",
        **{link: f"--family binomial --link {link}" for link in ("probit", "cloglog", "cauchit")},
        "ppml": "--family quasipoisson",
        "nbreg glm.nb nb nb2 negbin nbinom nbinomial negative.binomial": "--family negative-binomial",
        "qreg rq quantreg quantile median": "--quantile 0.5, or another quantile",
    }
)
_FAMILIES = _MODELS | _by_word(
    {
        "normal": "--family gaussian, or no --family for a linear model",
        "inverse.gaussian igaussian": "--family inverse-gaussian",
    }
)
_COMMANDS = {word: f"regcli fit with {options}" for word, options in _MODELS.items()} | _by_word(
    {
        "lm reg regress ols": "regcli fit",
        "glm": "regcli fit with --family",
        "poisson": "regcli fit with --family poisson",
        "tweedie": "regcli fit with --family tweedie:1.5, or another power",
        "feols areg xtreg reghdfe": "regcli fit with | in the formula, as in 'y ~ x | firm + year'",
        "fepois ppmlhdfe": "regcli fit with --family poisson and | in the formula, as in 'y ~ x | firm + year'",
        "ivreg ivreg2 ivregress": "regcli fit with a second ~ in the formula, as in 'y ~ x | d ~ z'",
        "newey": "regcli fit with --time and --vcov nw",
        "margins marginsplot": "regcli effects for slopes, or regcli means for adjusted means",
        "marginaleffects avg_slopes slopes mfx": "regcli effects",
        "avg_predictions": "regcli means",
        "emmeans lsmeans": "regcli means with --balanced",
        "pwcompare pairs tukeyhsd": "regcli means with --pairwise",
        "esttab estout etable outreg2 stargazer modelsummary texreg": "regcli compare",
        "test testparm testnl lincom nlcom linearhypothesis deltamethod": "regcli hypothesis",
        "lrtest aov": "regcli anova",
        "cv cv.glm crossfold crossval loocv": "regcli validate",
        "boot bootstrap": "regcli resample",
        "coefplot iplot": "regcli confint with --plot",
        "estat vif hettest bptest ovtest": "regcli diagnostics",
        "summary": "regcli fit for a model, or regcli describe for the columns",
        "summarize summarise codebook cor correlate": "regcli describe",
    }
)
_OPTIONS = _by_word(
    {
        "--robust --hetero": "--vcov hc1, which is Stata's robust",
        "--cluster --clusters": "--vcov cluster:COLUMN",
        "--vce --se-type": "--vcov, as in --vcov hc1 or --vcov cluster:COLUMN",
        "--offset": "offset() in the formula, as in 'count ~ x + offset(log(exposure))'",
        "--exposure": "offset(log(COLUMN)) in the formula",
        "--absorb --fe --fixef": "| in the formula, as in 'y ~ x | firm + year'",
        "--iv --instruments": "a second ~ in the formula, as in 'y ~ x | d ~ z'",
        "--noconstant --nocons --no-intercept": "0 + in the formula, as in 'y ~ 0 + x'",
        "--if --where": "--subset",
        "--or --irr --eform": "regcli fit with --exponentiate",
        "--logit": _MODELS["logit"],
        "--probit": _MODELS["probit"],
        "--tau --median": _MODELS["median"],
        "--dydx --variables": "regcli effects with --of",
        "--atmeans": "--at COLUMN=mean for each column",
        "--pwcompare": _COMMANDS["pwcompare"],
        "--cv --kfold --loo": "regcli validate with --folds K or --folds loo",
        "--conf-int": "regcli fit or regcli compare with --ci",
    }
)


def command_hint(typed: str) -> str | None:
    meant = _COMMANDS.get(typed.lower())
    return f"Use {meant}." if meant else None


def explained(error: click.UsageError) -> tuple[str, str] | None:
    """A message and a hint, for an option that has another spelling here."""
    if isinstance(error, click.NoSuchOption) and error.option_name in _OPTIONS:
        return f"there is no option {error.option_name}", f"Use {_OPTIONS[error.option_name]}."
    if isinstance(error, click.BadParameter) and error.param and error.param.name == "family":
        for word, meant in _FAMILIES.items():
            if error.message.lower().startswith(repr(word)):
                return f"there is no family {word}", f"Use {meant}."
    return None
