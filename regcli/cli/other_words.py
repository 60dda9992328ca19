"""What users of Stata and R type first, and what to type here."""

import click

_OPTIONS = {
    **dict.fromkeys(("--robust", "--hetero"), "--vcov hc1, which is Stata's robust"),
    **dict.fromkeys(("--cluster", "--clusters"), "--vcov cluster:COLUMN"),
    **dict.fromkeys(("--vce", "--se-type"), "--vcov, as in --vcov hc1 or --vcov cluster:COLUMN"),
    "--offset": "offset() in the formula, as in 'count ~ x + offset(log(exposure))'",
    "--exposure": "offset(log(COLUMN)) in the formula",
    **dict.fromkeys(("--absorb", "--fe", "--fixef"), "| in the formula, as in 'y ~ x | firm + year'"),
    **dict.fromkeys(("--iv", "--instruments"), "a second ~ in the formula, as in 'y ~ x | d ~ z'"),
    **dict.fromkeys(("--noconstant", "--nocons", "--no-intercept"), "0 + in the formula, as in 'y ~ 0 + x'"),
    **dict.fromkeys(("--if", "--where"), "--subset"),
    **dict.fromkeys(("--or", "--irr", "--eform"), "regcli fit with --exponentiate"),
    "--logit": "--family binomial",
    "--probit": "--family binomial --link probit",
}
_FAMILIES = {
    **dict.fromkeys(("logit", "logistic", "bernoulli"), "--family binomial"),
    **{link: f"--family binomial --link {link}" for link in ("probit", "cloglog", "cauchit")},
    "normal": "--family gaussian, or no --family for a linear model",
    "ppml": "--family quasipoisson",
    **dict.fromkeys(("inverse.gaussian", "igaussian"), "--family inverse-gaussian"),
}


def explained(error: click.UsageError) -> tuple[str, str] | None:
    """A message and a hint, for an option that has another spelling here."""
    if isinstance(error, click.NoSuchOption) and error.option_name in _OPTIONS:
        return f"there is no option {error.option_name}", f"Use {_OPTIONS[error.option_name]}."
    if isinstance(error, click.BadParameter) and error.param and error.param.name == "family":
        for word, meant in _FAMILIES.items():
            if error.message.lower().startswith(repr(word)):
                return f"there is no family {word}", f"Use {meant}."
    return None
