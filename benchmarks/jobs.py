"""What the benchmark runs. Every program prints one figure, so that the runner can see that they agree.

In a script, FILE is the data, OUT a scratch file and X the ten predictors.
"""

from dataclasses import dataclass, field

X = " + ".join(f"x{index}" for index in range(1, 11))
MODEL = f"y ~ {X}"


@dataclass
class Job:
    name: str
    data: str
    """A table that generate.py makes, or a file in sample_data."""
    arguments: list[str]
    figure: tuple[int, str] | None
    """The row and column of regcli's CSV output that the peers' figure must match."""
    peers: dict[str, tuple[str, str]] = field(default_factory=dict)
    """By name, each peer's language and script."""
    row_share: float = 1
    is_piped: bool = False
    needs_model: bool = False
    is_random: bool = False


def r(body: str, *libraries: str, read: str = "fread(FILE)") -> tuple[str, str]:
    loading = "".join(f"library({name}); " for name in ("data.table", *libraries))
    threads = "setDTthreads(0); " + "setFixest_nthreads(0); " * ("fixest" in libraries)
    return "R", f"suppressMessages({{{loading}}}); {threads}d <- {read}; cat(sprintf('\\n%.12g', {{{body}}}))"


def fixest(formula: str = "y ~ X", more: str = "", read: str = "fread(FILE)", call: str = "feols") -> dict:
    body = f"m <- {call}({formula}, d{more}); print(summary(m)); coef(m)[['x1']]"
    return {"fread + fixest": r(body, "fixest", "splines", read=read)}


def lm(body: str, *libraries: str) -> dict:
    return {"fread + lm": r(f"m <- lm(y ~ X, d); {body}", *libraries)}


def with_fixest(body: str) -> dict:
    return {"fread + fixest": r(f"m <- feols(y ~ X, d); {body}", "fixest")}


def fit(name: str, data: str, peers: dict, *options: str, formula: str = MODEL, **more) -> Job:
    return Job(name, data, ["fit", "FILE", formula, *options], (1, "estimate"), peers, **more)


def panel(name: str, effects: str, data: str = "panel", family: str | None = None, instrument: str = "") -> Job:
    """Errors are clustered by firm, and the peer reads only the columns that it needs."""
    formula = f"{'count' if family else 'y'} ~ x1 + x2 + x3 + x4 + x5 | {effects}{instrument and f' | {instrument}'}"
    read = f"fread(FILE, select = union(all.vars(quote({formula})), 'firm'))"
    more = ", cluster = ~firm" + (f", family = '{family}'" if family else "")
    peers = fixest(formula, more, read, "feglm" if family else "feols")
    arguments = ["fit", "FILE", formula, "--vcov", "cluster:firm", *(["--family", family] if family else [])]
    return Job(f"panel, {name}", data, arguments, (1 if instrument else 0, "estimate"), peers, row_share=0.8)


BASE_R = "R", "m <- lm(y ~ X, read.csv(FILE)); print(summary(m)); cat(sprintf('\\n%.12g', coef(m)[['x1']]))"
STATSMODELS = (
    "Python",
    "import pandas, statsmodels.formula.api as sm; m = sm.ols('y ~ X', pandas.read_csv(FILE)).fit(); "
    "print(m.summary()); print(m.params['x1'])",
)
POLARS = (
    "Polars",
    """
import numpy as np, polars as pl
d = pl.read_csv(FILE)
x, y = d.select(pl.lit(1.0), pl.exclude("y")).to_numpy(), d["y"].to_numpy()
gram = x.T @ x
b = np.linalg.solve(gram, x.T @ y)
e = y - x @ b
print(b, np.sqrt(np.diag(np.linalg.inv(gram)) * (e @ e) / (len(y) - len(b))))
print(b[1])
""",
)
FAITHFUL = (
    "R",
    "m <- lm(eruptions ~ waiting, read.csv(FILE)); print(summary(m)); cat(sprintf('\\n%.12g', coef(m)[[2]]))",
)
GRETL = "gretl", f'open FILE --quiet\nols y const {X.replace(" +", "")}\nprintf "FIGURE %.12g\\n", $coeff(x1)\n'
BY_GROUP = {
    "fread + lm by group": r(
        "s <- d[, as.data.table(coef(summary(lm(y ~ X, .SD)))), keyby = g]; fwrite(s, OUT); s[[2]][2]"
    )
}
BY_SMALL_GROUP = {
    "fread + .lm.fit by group": r(
        "terms <- c('(Intercept)', paste0('x', 1:10)); s <- d[, {"
        f"m <- .lm.fit(cbind(1, {X.replace(' +', ',')}), y); df <- .N - m$rank; b <- m$coefficients; "
        "se <- sqrt(diag(chol2inv(m$qr)) * sum(m$residuals^2) / df); "
        ".(term = terms, estimate = b, std_error = se, statistic = b / se, p_value = 2 * pt(-abs(b / se), df))"
        "}, keyby = g]; fwrite(s, OUT); s$estimate[2]"
    )
}
PAIRS = "x1:x2 + x1:x3 + x1:x4 + x2:x3 + x2:x4 + x3:x4"
WIDE = "y ~ " + " + ".join(f"x{index}" for index in range(1, 201))
DIAGNOSTICS = "k <- cooks.distance(m); b <- bptest(m); v <- vif(m); b$statistic"
COUNTS = "count ~ x1 + x2 + x3 + x4 + x5"
FIVE = "y ~ x1 + x2 + x3 + x4 + x5"
TEN_FOLDS = (
    "set.seed(1); fold <- sample(rep_len(1:10, nrow(d))); p <- numeric(nrow(d)); "
    f"for (k in 1:10) p[fold == k] <- predict(feols({FIVE}, d[fold != k]), d[fold == k]); "
    "e <- d$y - p; print(c(mean(abs(e)), 1 - sum(e^2) / sum((d$y - mean(d$y))^2))); sqrt(mean(e^2))"
)
MEDIAN = f"m <- rq({FIVE}, 0.5, d, method = 'pfn'); print(summary(m, se = 'nid')); coef(m)[['x1']]"
PANELS = "png(OUT, 1400, 1200); par(mfrow = c(2, 2))"

JOBS = [
    fit(
        "fit",
        "plain",
        fixest() | {"Polars + numpy": POLARS, "read.csv + lm": BASE_R, "statsmodels": STATSMODELS, "gretl": GRETL},
    ),
    fit("faithful (272 rows)", "faithful.csv", {"read.csv + lm": FAITHFUL}, formula="eruptions ~ waiting"),
    fit("50-level factor", "factor50", fixest("y ~ X | g"), formula=f"{MODEL} + g"),
    fit("logistic", "binary", fixest(more=", family = binomial", call="feglm"), "--family", "binomial"),
    fit("--by, 40 groups", "factor40", BY_GROUP, "--by", "g", "-f", "csv"),
    fit("--by, 50 groups", "factor50", BY_GROUP, "--by", "g", "-f", "csv"),
    fit("--by, 10,000 groups of 100", "groups", BY_GROUP, "--by", "g", "-f", "csv", row_share=0.2),
    fit("--by, 20,000 uneven groups", "uneven", BY_SMALL_GROUP, "--by", "g", "-f", "csv", row_share=0.8),
    Job(
        "predict with intervals",
        "plain",
        ["predict", "FILE", MODEL, "--interval", "prediction"],
        (0, "lwr"),
        lm("p <- predict(m, d, interval = 'prediction'); fwrite(cbind(d, p), OUT); p[1, 2]")
        | with_fixest("p <- predict(m, d, interval = 'prediction'); fwrite(cbind(d, p[-2]), OUT); p$ci_low[1]"),
    ),
    Job("diagnostics", "plain", ["diagnostics", "FILE", MODEL], (2, "statistic"), lm(DIAGNOSTICS, "lmtest", "car")),
    fit("missing cells", "missing", fixest()),
    fit("a stray n/a", "stray", fixest(read="fread(FILE, na.strings = 'n/a')")),
    fit("quoted text", "quoted", fixest("y ~ X | g", read="fread(FILE, drop = 'memo')"), formula=f"{MODEL} + g"),
    fit("200 predictors (a twentieth of the rows)", "wide", fixest(WIDE), formula="y ~ .", row_share=0.05),
    fit("500-level factor", "factor500", fixest("y ~ X | g"), formula=f"{MODEL} + g"),
    fit("interactions", "plain", fixest(f"y ~ X + {PAIRS}"), formula=f"{MODEL} + {PAIRS}"),
    fit(
        "splines", "plain", fixest("y ~ x1 + ns(x2, 5)", read="fread(FILE, select = 1:3)"), formula="y ~ x1 + ns(x2, 5)"
    ),
    fit("weights", "plain", fixest(more=", weights = exp(d$x1 / 4)"), "--weights", "exp(x1 / 4)"),
    fit("clustered errors", "factor500", fixest(more=", cluster = ~g"), "--vcov", "cluster:g"),
    fit("a pipe", "plain", fixest(read="fread(cmd = paste('cat', FILE))"), is_piped=True),
    fit("gzip", "gzip", fixest(read="fread(cmd = paste('gzip -dc', FILE))")),
    fit("Parquet", "parquet", {"statsmodels": (STATSMODELS[0], STATSMODELS[1].replace("read_csv", "read_parquet"))}),
    fit("decimal commas", "european", fixest(read="fread(FILE, sep = ';', dec = ',')")),
    Job("confint", "plain", ["confint", "FILE", MODEL], (1, "conf_low"), with_fixest("confint(m)[2, 1]")),
    Job(
        "hypothesis",
        "plain",
        ["hypothesis", "FILE", MODEL, "-t", "x1 = 0"],
        (0, "statistic"),
        with_fixest("wald(m, '^x1$')$stat"),
    ),
    Job("anova", "plain", ["anova", "FILE", MODEL], (0, "sum_sq"), lm("a <- anova(m); a[1, 2]")),
    Job(
        "compare",
        "plain",
        ["compare", "FILE", "y ~ x1", MODEL],
        (1, "estimate"),
        with_fixest("small <- feols(y ~ x1, d); print(etable(small, m)); coef(small)[[2]]"),
    ),
    Job(
        "ttest",
        "binary",
        ["ttest", "FILE", "x1 ~ y"],
        (0, "statistic"),
        {"fread + t.test": r("t.test(d$x1[d$y == 0], d$x1[d$y == 1])$statistic", read="fread(FILE, select = 1:2)")},
    ),
    Job(
        "describe",
        "plain",
        ["describe", "FILE"],
        (0, "sd"),
        {"fread + summary": r("print(summary(d)); sapply(d, sd)[[1]]")},
    ),
    Job(
        "center",
        "plain",
        ["center", "FILE"],
        (0, "x1"),
        {
            "fread + fwrite": r(
                "for (k in names(d)) set(d, j = k, value = d[[k]] - mean(d[[k]])); fwrite(d, OUT); d$x1[1]"
            )
        },
    ),
    Job(
        "diagnostics --rows",
        "plain",
        ["diagnostics", "FILE", MODEL, "--rows"],
        (0, "cooks_d"),
        lm(
            "i <- lm.influence(m, FALSE); k <- cooks.distance(m, i); fwrite(cbind(d, fitted(m), resid(m), "
            "rstandard(m, i), rstudent(m, i), i$hat, k, dffits(m, i)), OUT); k[[1]]"
        ),
    ),
    Job("likelihood", "plain", ["likelihood", "FILE", MODEL], (0, "log_lik"), with_fixest("logLik(m)")),
    Job(
        "resample, 20 times",
        "plain",
        ["resample", "FILE", MODEL, "--times", "20", "--seed", "1"],
        (1, "estimate"),
        with_fixest(
            "x <- cbind(1, as.matrix(d[, -1])); n <- nrow(d); b <- replicate(20, "
            "coef(feols.fit(d$y, x, weights = tabulate(sample.int(n, n, TRUE), n), notes = FALSE))); coef(m)[[2]]"
        ),
    ),
    Job(
        "plot",
        "plain",
        ["plot", "FILE", "y ~ x1", "-o", "OUT.png"],
        None,
        {
            "fread + plot": r(
                "png(OUT); plot(d$x1, d$y, pch = '.'); abline(.lm.fit(cbind(1, d$x1), d$y)$coef); 0",
                read="fread(FILE, select = 1:2)",
            )
        },
    ),
    Job(
        "report",
        "plain",
        ["report", "FILE", MODEL, "-o", "OUT.html"],
        None,
        lm(f"print(summary(m)); {DIAGNOSTICS}; {PANELS}; plot(fitted(m), resid(m), pch = '.'); 0", "lmtest", "car"),
    ),
    Job(
        "check",
        "plain",
        ["check", "MODEL", "FILE"],
        None,
        {
            "fread + matrix algebra": r(
                "x <- cbind(1, as.matrix(d[, -1])); e <- d$y - x %*% rep(0.1, 11); h <- rowSums((x %*% diag(11)) * x); "
                "print(c(mean(e), sd(e), mean(abs(e) < 2 * sqrt(1 + h)), colMeans(x))); 0"
            )
        },
        needs_model=True,
    ),
    Job(
        "effects, Poisson",
        "panel",
        ["effects", "FILE", COUNTS, "--family", "poisson", "--of", "x1"],
        (0, "estimate"),
        {
            "fread + fixest + marginaleffects": r(
                f"m <- fepois({COUNTS}, d); s <- avg_slopes(m, variables = 'x1'); print(s); s$estimate",
                "fixest",
                "marginaleffects",
                read=f"fread(FILE, select = all.vars(quote({COUNTS})))",
            )
        },
        row_share=0.8,
    ),
    Job(
        "validate, ten folds",
        "five",
        ["validate", "FILE", FIVE, "--folds", "10", "--seed", "1"],
        (0, "rmse"),
        {"fread + fixest": r(TEN_FOLDS, "fixest", read="fread(FILE, drop = 'count')")},
        row_share=0.8,
        is_random=True,
    ),
    fit(
        "negative binomial",
        "five",
        fixest(COUNTS, read="fread(FILE, drop = 'y')", call="fenegbin"),
        "--family",
        "negative-binomial",
        formula=COUNTS,
        row_share=0.8,
    ),
    fit(
        "quantile",
        "five",
        {"fread + rq": r(MEDIAN, "quantreg", read="fread(FILE, drop = 'count')")},
        "--quantile",
        "0.5",
        formula=FIVE,
        row_share=0.8,
    ),
    panel("two effects", "worker + year"),
    panel("three effects", "worker + firm + year"),
    panel("an instrument", "firm + year", instrument="d ~ z"),
    panel("Poisson", "firm + year", family="poisson"),
    panel("text keys", "worker + firm + year", "panel-text"),
    panel("poorly connected", "worker + firm + year", "panel-chain"),
]
