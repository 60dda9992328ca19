# Records the answers for negative binomial, Tweedie and quantile models and for validate in families.jsonl. Run from this
# folder, after record.R and panels.R, with R 4.5 and the packages AER, car, jsonlite, marginaleffects 0.32, MASS, pROC,
# quantreg, sandwich and statmod: Rscript families.R
#
# Every answer is found more than once. A glm is recorded from a fit that is converged tightly, and found again under R's
# default control. An answer's tolerance is ten times the widest gap, rounded up to one digit.
suppressMessages({library(MASS); library(quantreg); library(splines); library(statmod)})
options(useFancyQuotes = FALSE, width = 80, marginaleffects_safe = FALSE, warn = 1)
icuSetCollate(locale = "en_US")
set.seed(24)

answers <- file("families.jsonl", "w")
write_answer <- function(...) writeLines(jsonlite::toJSON(c(...), auto_unbox = TRUE, digits = I(12), na = "null"), answers)
flags <- function(...) { given <- c(...); as.vector(rbind(names(given), given)) }
data_for <- function(name) read.csv(sprintf("data/%s.csv", name), stringsAsFactors = TRUE)
TIGHT <- "glm.control(epsilon = 1e-12, maxit = 100)"

# As the test measures it: relative, with a floor of a hundredth of the column's largest value.
gap <- function(a, b) {
  stopifnot(length(a) == length(b), is.na(a) == is.na(b))
  if (is.numeric(a)) max(abs(a - b) / pmax(abs(a), max(abs(a), na.rm = TRUE) / 100), na.rm = TRUE) else 0
}

# Each of `versions` is a list of data frames. The first is recorded.
record <- function(args, versions, least = 1e-7) {
  # Far in the tail, a p-value's relative error is up to t² times the statistic's.
  tables <- lapply(versions[[1]], function(table) table[names(table) != "p_value" | max(table$p_value, 0, na.rm = TRUE) > 1e-4])
  widest <- max(unlist(lapply(versions[-1], function(other) Map(function(a, b) Map(gap, a, b[names(a)]), tables, other))))
  if (widest > 1e-3) stop("the answers differ by ", widest, ": ", paste(args, collapse = " "))
  tolerance <- max(10 * widest, least)
  digit <- 10^floor(log10(tolerance))
  write_answer(list(args = I(args), tolerance = ceiling(tolerance / digit - 1e-9) * digit), lapply(tables, lapply, function(x) I(unname(x))))
}
# `tables` makes a list of data frames from a fit.
answer <- function(m, command, options, tables, ...) record(c(command, m$args, options), lapply(m$fits, tables), ...)

# The arguments are regcli's, and R's as text. Absorbed effects become dummies, whose coefficients are not recorded.
model <- function(name, formula, fitter, options, before = NULL, after = NULL, weights = NULL, subset = NULL, versions) {
  assign(name, data_for(name), globalenv())
  parts <- trimws(strsplit(formula, "|", fixed = TRUE)[[1]])
  absorbed <- if (length(parts) > 1) all.vars(str2lang(parts[2]))
  fits <- lapply(versions, function(version) {
    given <- c(before, data = name, weights = weights, subset = subset, after, version)
    with_dummies <- paste(c(parts[1], sprintf("factor(%s)", absorbed)), collapse = " + ")
    eval(str2lang(sprintf("%s(%s, %s)", fitter, with_dummies, paste(names(given), "=", given, collapse = ", "))), globalenv())
  })
  for (fit in fits) stopifnot(!isFALSE(fit$converged), is.null(fit$th.warn))
  rows <- droplevels(get(name)[rownames(model.frame(fits[[1]])), ])
  for (column in absorbed) stopifnot(table(rows[[column]]) > 1, tapply(fits[[1]]$y, rows[[column]], max) > 0)
  terms <- names(coef(fits[[1]]))
  if (length(absorbed)) terms <- colnames(model.matrix(as.formula(parts[1]), rows))[-1]
  list(fits = fits, data = get(name), rows = rows, terms = terms, is_absorbed = length(absorbed) > 0,
       args = c(sprintf("%s.csv", name), formula, flags(options, "--weights" = weights, "--subset" = subset)))
}
CONTROLS <- list(c(control = TIGHT), NULL)
negative_binomial <- function(name, formula, link = NULL, ...) {
  model(name, formula, "glm.nb", c("--family" = "negative-binomial", "--link" = link), after = c(link = link), ..., versions = CONTROLS)
}
tweedie_model <- function(name, formula, power, ...) {
  model(name, formula, "glm", c("--family" = paste0("tweedie:", power)), c(family = sprintf("tweedie(%s, 0)", power)), ..., versions = CONTROLS)
}

df_of <- function(fit) if (inherits(fit, "negbin")) Inf else nrow(model.frame(fit)) - sum(!is.na(coef(fit))) - sum(weights(fit) == 0)
wald <- function(estimate, std_error, df) data.frame(estimate, std_error, p_value = 2 * pt(-abs(estimate / std_error), df))
coefficient_table <- function(m, fit, covariance = vcov(fit), df = df_of(fit)) {
  cbind(term = m$terms, wald(unname(coef(fit)[m$terms]), unname(sqrt(diag(covariance))[m$terms]), df))
}

# glm.nb's search for theta has a precision of its own, whatever the control, so theta and its error are also found exactly.
with_exact_theta <- function(fit) {
  y <- fit$y; mu <- fitted(fit); w <- fit$prior.weights
  score <- function(t) sum(w * (digamma(y + t) - digamma(t) - log1p(mu / t) + (mu - y) / (mu + t)))
  t <- uniroot(score, fit$theta * c(0.9, 1.1), tol = 1e-13)$root
  information <- -sum(w * (trigamma(y + t) - trigamma(t) + 1 / t - 2 / (mu + t) + (y + t) / (mu + t)^2))
  replace(fit, c("theta", "SE.theta"), list(t, 1 / sqrt(information)))
}

fit_of <- function(m) {
  answer(m, "fit", NULL, function(fit) list(coefficients = coefficient_table(m, fit)))
  is_negative_binomial <- inherits(m$fits[[1]], "negbin")
  if (is_negative_binomial) m$fits <- c(m$fits, list(with_exact_theta(m$fits[[1]])))
  answer(m, "fit", NULL, function(fit) list(model = cbind(
    data.frame(nobs = sum(fit$prior.weights > 0), df_residual = df.residual(fit), deviance = deviance(fit), null_deviance = fit$null.deviance),
    if (is_negative_binomial) {
      data.frame(theta = fit$theta, log_lik = logLik(fit)[1], aic = AIC(fit), bic = BIC(fit))
    } else {
      data.frame(dispersion = suppressWarnings(summary(fit))$dispersion)
    })))
  # On its own, since it is the least precise and would widen the others' tolerance.
  if (is_negative_binomial) answer(m, "fit", NULL, function(fit) list(model = data.frame(theta_std_error = fit$SE.theta)))
}

summary_of <- function(m) {
  write_answer(list(args = I(c("fit", m$args)), text = paste(capture.output(print(summary(m$fits[[2]]), digits = 4)), collapse = "\n")))
}

# The least tolerance is record.R's for a profile.
confint_of <- function(m) answer(m, "confint", NULL, least = 1e-5, function(fit) {
  bounds <- suppressMessages(confint(fit))
  list(intervals = data.frame(conf_low = bounds[, 1], conf_high = bounds[, 2]))
})

# With a Tweedie family anova makes no test unless it is asked. F is what it makes wherever else the dispersion is estimated.
anova_of <- function(m) {
  answer(m, "anova", NULL, function(fit) {
    is_known <- inherits(fit, "negbin")
    table <- suppressWarnings(anova(fit, test = if (is_known) "Chisq" else "F"))
    list(anova = data.frame(term = rownames(table), df = table$Df, deviance = table$Deviance, df_residual = table$`Resid. Df`,
                            residual_deviance = table$`Resid. Dev`, statistic = if (is_known) table$Deviance else table$F,
                            p_value = table[[ncol(table)]]))
  })
  answer(m, "anova", c("--type", "2"), function(fit) {
    table <- car::Anova(fit)
    if (inherits(fit, "negbin")) {
      # Theta is held: the last term is tested as in the sequential table.
      stopifnot(gap(tail(table$`LR Chisq`, 1), tail(suppressWarnings(anova(fit))$Deviance, 1)) < 1e-5)
    }
    list(anova = data.frame(term = rownames(table), df = table$Df, statistic = table$`LR Chisq`, p_value = table$`Pr(>Chisq)`))
  })
}

# Each negative binomial model has its own theta.
anova_between <- function(small, large) {
  record(c("anova", append(small$args, large$args[2], 2)), Map(function(a, b) {
    if (inherits(a, "negbin")) {
      table <- anova(a, b)
      return(list(anova = data.frame(df = c(NA, -diff(table$`Resid. df`)), statistic = table$`LR stat.`, p_value = table$`Pr(Chi)`)))
    }
    table <- anova(a, b, test = "F")
    list(anova = data.frame(df = table$Df, deviance = table$Deviance, statistic = table$F, p_value = table$`Pr(>F)`))
  }, small$fits, large$fits))
}

predictions_of <- function(m, type = "response") answer(m, "predict", c("--se", if (type == "link") c("--type", type)), function(fit) {
  found <- predict(fit, m$data, type = type, se.fit = TRUE)
  list(predictions = data.frame(fit = found$fit, se_fit = found$se.fit))
})

robust_errors_of <- function(m, vcov) answer(m, "fit", c("--vcov", vcov), function(fit) {
  cluster <- m$rows[[sub("cluster:", "", vcov)]]
  covariance <- if (is.null(cluster)) sandwich::vcovHC(fit, toupper(vcov)) else sandwich::vcovCL(fit, cluster, type = "HC0")
  df <- if (is.null(cluster) || inherits(fit, "negbin")) df_of(fit) else length(unique(cluster)) - 1
  list(coefficients = coefficient_table(m, fit, covariance, df))
})

# The steps are those of effects.R. The second fit takes steps twice as long, so that their error counts too.
effects_of <- function(m, ...) record(c("effects", m$args, "--of", paste(c(...), collapse = ",")), Map(function(fit, step) {
  rows <- cbind(m$rows, .weight = fit$prior.weights)
  list(effects = do.call(rbind, lapply(c(...), function(column) {
    x <- rows[[column]]
    found <- marginaleffects::avg_slopes(
      fit, rows, column, type = "response", wts = ".weight", df = df_of(fit), numderiv = list("richardson", d = step * 1e-2, eps = step * 1e-2),
      eps = if (is.numeric(x) && !all(x %in% 0:1)) step * 2e-5 * sd(x))
    if (is.factor(x)) found <- found[order(match(found$contrast, paste(levels(x), "-", levels(x)[1]))), ]
    with(found, data.frame(estimate, std_error = std.error, conf_low = conf.low, conf_high = conf.high))
  })))
}, m$fits, 1:2))

# Negative binomial models.
m <- negative_binomial("grid", "count ~ b + f + a")
fit_of(m); summary_of(m); confint_of(m); anova_of(m); predictions_of(m); effects_of(m, "b", "f")
anova_between(negative_binomial("grid", "count ~ b"), m)
m <- negative_binomial("Guns", "murders ~ law * income + male + offset(log(population))")
fit_of(m); summary_of(m); confint_of(m); anova_of(m); effects_of(m, "law", "income")
robust_errors_of(m, "hc1"); robust_errors_of(m, "cluster:state")
anova_between(negative_binomial("Guns", "murders ~ income + male + offset(log(population))"), m)
m <- negative_binomial("grid", "count ~ b * g + flag", weights = "k", subset = "n > 20")
fit_of(m); summary_of(m); confint_of(m); anova_of(m); effects_of(m, "b", "g")
robust_errors_of(m, "hc1"); robust_errors_of(m, "cluster:n")
m <- negative_binomial("cars", "dist ~ speed", "sqrt")
fit_of(m); confint_of(m); predictions_of(m); robust_errors_of(m, "hc1"); effects_of(m, "speed")
# Missing values.
m <- negative_binomial("airquality", "Ozone ~ ns(Temp, 3) + Solar.R + factor(Month)")
fit_of(m); summary_of(m); anova_of(m); predictions_of(m, "link")
# A large theta, and a small one.
m <- negative_binomial("Seatbelts", "front ~ log(drivers) + law")
fit_of(m); confint_of(m); robust_errors_of(m, "hc3")
m <- negative_binomial("Titanic", "Freq ~ Class + Sex")
fit_of(m); confint_of(m); anova_of(m); predictions_of(m)
# An aliased term.
fit_of(negative_binomial("quakes", "stations ~ mag + depth + I(mag - depth/100) + lat"))
fit_of(negative_binomial("ChickWeight", "weight ~ Time + I(Time^2) | Chick"))
fit_of(negative_binomial("Guns", "murders ~ law + income + offset(log(population)) | state + year", subset = '!(state %in% c("Alaska", "Iowa", "Texas"))'))

# Tweedie models. `tied`, `count` and `Freq` have exact zeros.
m <- tweedie_model("grid", "tied ~ a + f + b", 1.5)
fit_of(m); summary_of(m); confint_of(m); anova_of(m); predictions_of(m); effects_of(m, "a", "f")
anova_between(tweedie_model("grid", "tied ~ a", 1.5), m)
m <- tweedie_model("grid", "count ~ b * g + offset(log(n))", 1.1, weights = "k")
fit_of(m); anova_of(m); robust_errors_of(m, "hc1"); predictions_of(m)
m <- tweedie_model("CollegeDistance", "distance ~ unemp + ethnicity + tuition", 1.7)
fit_of(m); robust_errors_of(m, "hc3"); robust_errors_of(m, "cluster:state")
m <- tweedie_model("airquality", "Ozone ~ poly(Temp, 2) + log(Wind) + Solar.R", 1.95, subset = "Month > 5")
fit_of(m); confint_of(m)
fit_of(tweedie_model("Titanic", "Freq ~ Class + Sex + Age", 1.25))
fit_of(tweedie_model("grid", "tied ~ b + gappy", 1.4, weights = "w"))
fit_of(tweedie_model("grid", "count ~ b + log(n) | f + k", 1.3))

# Quantile models. A solution is unique if it stays where it is however the rows' weights are nudged.
unique_solution <- function(x, y, tau) {
  solve_with <- function(w) rq.fit.br(x * w, y * w, tau)$coefficients
  b <- solve_with(1)
  for (i in 1:10) {
    nudge <- 1e-6 * rnorm(length(y))
    if (max(gap(b, solve_with(1 + nudge)), gap(b, solve_with(1 - nudge))) > 1e-8) stop("the solution at ", tau, " is not unique")
  }
  b
}

# The second version of the coefficients and their covariance: Hendricks and Koenker's sandwich, with Hall and Sheather's
# bandwidth, halved until it fits. Weights multiply the rows. A row where the two outer fits meet or cross has no density.
by_sandwich <- function(x, y, tau) {
  h <- bandwidth.rq(tau, length(y))
  while (h > min(tau, 1 - tau)) h <- h / 2
  spread <- drop(x %*% (unique_solution(x, y, tau + h) - unique_solution(x, y, tau - h)))
  bread <- solve(crossprod(x, ifelse(spread > 1e-9, 2 * h / spread, 0) * x))
  list(b = unique_solution(x, y, tau), covariance = tau * (1 - tau) * bread %*% crossprod(x) %*% bread)
}

# `tests` are restrictions for one joint hypothesis.
quantile_model <- function(name, formula, tau, ..., predicts = FALSE, tests = NULL) {
  m <- model(name, formula, "rq", c("--quantile" = tau), c(tau = tau), ..., versions = list(NULL))
  fit <- m$fits[[1]]
  frame <- model.frame(fit)
  w <- if (is.null(model.weights(frame))) 1 else model.weights(frame)
  found <- suppressWarnings(summary(fit, se = "nid", covariance = TRUE))
  m$fits <- list(list(b = coef(fit), covariance = found$cov), by_sandwich(model.matrix(terms(fit), frame) * w, model.response(frame) * w, tau))
  table_of <- function(version) cbind(term = m$terms, wald(unname(version$b), unname(sqrt(diag(version$covariance))), found$rdf))
  stopifnot(all.equal(table_of(m$fits[[1]])$p_value, unname(coef(found)[, 4])))
  answer(m, "fit", NULL, function(version) list(coefficients = table_of(version)))
  if (predicts) {
    right <- delete.response(terms(fit))
    x <- model.matrix(right, model.frame(right, m$data, na.action = na.pass))
    answer(m, "predict", "--se", function(version) {
      list(predictions = data.frame(fit = drop(x %*% version$b), se_fit = sqrt(rowSums(x %*% version$covariance * x))))
    })
  }
  if (length(tests)) answer(m, "hypothesis", c(rbind("-t", tests)), function(version) {
    test <- car::linearHypothesis(fit, tests, coef. = setNames(version$b, m$terms), vcov. = version$covariance, test = "F", error.df = found$rdf)
    list(hypothesis = data.frame(statistic = test$F[2], df = length(tests), p_value = test$`Pr(>F)`[2]))
  })
}

quantile_model("swiss", "Fertility ~ Agriculture + Education + Catholic", 0.5, predicts = TRUE, tests = c("Agriculture = 0", "Education = -1"))
quantile_model("quakes", "stations ~ mag + depth + lat", 0.05, tests = "depth = 0")
quantile_model("quakes", "log(depth) ~ bs(long, df = 5) + mag", 0.95)
quantile_model("grid", "y ~ a + b * g", 0.33, predicts = TRUE, tests = "b + b:gWest = 1")
quantile_model("grid", "y ~ a + b + f", 0.71, weights = "k", predicts = TRUE, tests = c("fMid = 0", "ftop = 0"))
quantile_model("LifeCycleSavings", "sr ~ pop15 + ddpi", 0.4, weights = "1/pop75", subset = "ddpi < 10")
quantile_model("airquality", "Ozone ~ ns(Temp, 3) + Wind + Solar.R", 0.8, predicts = TRUE)
quantile_model("trees", "Volume ~ 0 + I(Girth^2) + Height", 0.6, predicts = TRUE)
quantile_model("Seatbelts", "front ~ law * PetrolPrice + log(kms)", 0.25, tests = c("law = 0", "law:PetrolPrice = 0"))
# So few rows that the bandwidth reaches past 1.
quantile_model("rock", "log(perm) ~ area + peri", 0.93)

# Validation, by refitting. Each way of fitting is a function of a formula, training rows and held-out rows, and gives predictions.
by_lm <- function(formula, train, test) {
  fit <- lm(formula, train)
  if (startsWith(formula, "log(")) exp(predict(fit, test)) * mean(exp(resid(fit))) else predict(fit, test)
}
by_lm_backwards <- function(formula, train, test) by_lm(formula, train[nrow(train):1, ], test)
by_glm <- function(family) lapply(list(eval(str2lang(TIGHT)), glm.control()), function(control) {
  function(formula, train, test) predict(glm(formula, family, train, control = control), test, type = "response")
})

scores <- function(y, p) {
  if (all(y %in% 0:1)) {
    return(data.frame(n = length(y), log_loss = -mean(dbinom(y, 1, p, log = TRUE)), brier = mean((y - p)^2),
                      auc = as.numeric(pROC::auc(y, p, levels = 0:1, direction = "<"))))
  }
  data.frame(n = length(y), rmse = sqrt(mean((y - p)^2)), mae = mean(abs(y - p)), r_squared = 1 - sum((y - p)^2) / sum((y - mean(y))^2))
}

# All models take the rows that are complete for every one. A held-out row is scored only if its levels are in the training rows.
validation <- function(name, formulas, leave_out = NULL, options = NULL, ways = list(by_lm, by_lm_backwards)) {
  data <- data_for(name)
  used <- unique(unlist(lapply(formulas, function(formula) all.vars(str2lang(formula)))))
  data <- data[complete.cases(data[used]), ]
  fold <- if (is.null(leave_out)) seq_len(nrow(data)) else data[[leave_out]]
  y <- as.numeric(eval(str2lang(sub("~.*", "", formulas[1])), data))
  is_scored <- rep(TRUE, nrow(data))
  for (x in Filter(is.factor, data[used])) is_scored <- is_scored & sapply(seq_along(x), function(i) x[i] %in% x[fold != fold[i]])
  versions <- lapply(ways, function(way) list(validation = do.call(rbind, lapply(formulas, function(formula) {
    p <- numeric(nrow(data))
    for (k in unique(fold)) p[fold == k & is_scored] <- way(formula, data[fold != k, ], data[fold == k & is_scored, ])
    scores(y[is_scored], p[is_scored])
  }))))
  record(c("validate", sprintf("%s.csv", name), formulas, if (is.null(leave_out)) c("--folds", "loo") else c("--leave-out", leave_out), options), versions)
}

validation("swiss", c("Fertility ~ Education", "Fertility ~ Education + Catholic + Infant.Mortality", "Fertility ~ poly(Education, 3) + Catholic"))
validation("grid", c("y ~ a + b * g + offset(tied)", "y ~ 0 + a + f"))
# Solar.R is missing in rows that the first model could use.
validation("airquality", c("Ozone ~ Temp + Wind", "Ozone ~ Temp * Wind + Solar.R"), "Month")
# Three states have one row each.
validation("Guns", c("violent ~ income + law", "violent ~ income + law + state"), "year")
validation("ChickWeight", c("weight ~ Time + factor(Diet)", "log(weight) ~ Time + factor(Diet)"), "Chick")
validation("CollegeDistance", c("education > 13 ~ score + unemp", "education > 13 ~ score + distance + fcollege + ethnicity"), "state",
           c("--family", "binomial"), by_glm(binomial))
validation("grid", c("count ~ b + offset(log(n))", "count ~ b * g + log(n)"), "k", c("--family", "poisson"), by_glm(poisson))
validation("Produc", "gsp ~ emp + unemp | pcap ~ hwy + water", "region", ways = list(
  function(formula, train, test) predict(AER::ivreg(gsp ~ emp + unemp + pcap | emp + unemp + hwy + water, data = train), test),
  function(formula, train, test) {
    predict(lm(gsp ~ emp + unemp + pcap, transform(train, pcap = fitted(lm(pcap ~ emp + unemp + hwy + water, train)))), test)
  }))
validation("grid", c("y ~ a", "y ~ a + b + n"), "f", c("--quantile", "0.63"), list(
  function(formula, train, test) predict(rq(as.formula(formula), 0.63, train), test),
  function(formula, train, test) {
    drop(model.matrix(as.formula(formula), test) %*% unique_solution(model.matrix(as.formula(formula), train), train$y, 0.63))
  }))
close(answers)
