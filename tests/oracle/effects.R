# Records the answers for effects, means and hypotheses in effects.jsonl. Run from this folder, after record.R and panels.R,
# with R 4.5 and the packages AER, car, emmeans 2.0, jsonlite, marginaleffects 0.32 and sandwich: Rscript effects.R
#
# Every effect and mean is found twice: by marginaleffects or emmeans, which is recorded, and from the model matrix with
# exact gradients. An answer's tolerance is ten times the gap between the two, rounded up to a power of ten.
suppressMessages({library(marginaleffects); library(emmeans); library(splines)})
options(marginaleffects_safe = FALSE)
emm_options(msg.interaction = FALSE)
data.table::setDTthreads(1)

answers <- file("effects.jsonl", "w")
pieces <- function(text, by) trimws(strsplit(text, by, fixed = TRUE)[[1]])
flags <- function(...) { given <- c(...); as.vector(rbind(names(given), given)) }

# As the test measures it: relative, with a floor of a hundredth of the column's largest value.
gap <- function(a, b) {
  stopifnot(length(a) == length(b))
  max(abs(a - b) / pmax(abs(a), max(abs(a)) / 100))
}

# `tables` and each of `checks` are lists of data frames.
record <- function(m, command, options, tables, checks = list()) {
  # Far in the tail, a p-value's relative error is up to t² times the statistic's, and ptukey gives only rounding error.
  tables <- lapply(tables, function(table) table[names(table) != "p_value" | max(table$p_value, 0) > 1e-8])
  gaps <- unlist(lapply(checks, function(check) Map(function(a, b) Map(gap, a, b[names(a)]), tables, check[names(tables)])))
  args <- c(command, m$args, options)
  if (max(gaps, 0) > 1e-4) stop("the two answers differ by ", max(gaps), ": ", paste(args, collapse = " "))
  answer <- c(list(args = I(args), tolerance = 10^ceiling(log10(max(10 * gaps, m$least_tolerance)))),
              lapply(tables, lapply, function(x) I(unname(x))))
  writeLines(jsonlite::toJSON(answer, auto_unbox = TRUE, digits = I(12)), answers)
}

# The arguments are regcli's, but for `r_formula`: the same model with dummies, or as ivreg writes it.
model <- function(name, formula, family = NULL, link = NULL, weights = NULL, subset = NULL, vcov = NULL, r_formula = formula) {
  data <- read.csv(sprintf("data/%s.csv", name))
  for (column in names(data)) {
    x <- data[[column]]
    if (is.character(x)) data[[column]] <- factor(x, unique(x)[order(tolower(unique(x)), method = "radix")])
    if (is.numeric(x) && grepl(sprintf("(factor|ordered)\\(%s\\)", column), r_formula)) data[[column]] <- factor(x)
  }
  given <- list(as.formula(r_formula), data = data)
  given$weights <- if (!is.null(weights)) eval(str2lang(weights), data)
  given$subset <- if (!is.null(subset)) eval(str2lang(subset), data)
  given$family <- if (!is.null(family)) do.call(sub("gamma", "Gamma", family), as.list(link))
  is_iv <- grepl("|", r_formula, fixed = TRUE)
  is_absorbed <- !is_iv && r_formula != formula
  fit <- do.call(if (is_iv) AER::ivreg else if (is.null(family)) "lm" else "glm", given)
  stopifnot(!anyNA(coef(fit)), !isFALSE(fit$converged))

  rows <- droplevels(data[rownames(model.frame(fit)), ])
  # After cbind(), the prior weights are the trials.
  rows$.weight <- if (is.null(weights(fit))) 1 else as.numeric(weights(fit))
  df <- if (isTRUE(family %in% c("binomial", "poisson"))) Inf else df.residual(fit)
  if (is.null(vcov)) {
    covariance <- stats::vcov(fit)
  } else if (startsWith(vcov, "cluster:")) {
    cluster <- rows[[pieces(vcov, ":")[2]]]
    covariance <- sandwich::vcovCL(fit, cluster, type = if (is.null(family)) "HC1" else "HC0")
    if (is.finite(df)) df <- length(unique(cluster)) - 1
  } else {
    covariance <- sandwich::vcovHC(fit, toupper(vcov))
  }
  m <- list(fit = fit, rows = rows, covariance = covariance, df = df, family = given$family,
            terms = delete.response(terms(fit)), least_tolerance = if (is_iv || is_absorbed) 1e-7 else 1e-8,
            args = c(sprintf("%s.csv", name), formula,
                     flags("--family" = family, "--link" = link, "--weights" = weights, "--subset" = subset, "--vcov" = vcov)))
  # With absorbed effects a glm need not stop at the same step, so the gap to a fit that is taken further counts too.
  if (is_absorbed && !is.null(family)) {
    further <- do.call("glm", c(given, list(control = list(epsilon = 1e-13, maxit = 100))))
    m$further <- replace(m, c("fit", "covariance"), list(further, stats::vcov(further)))
  }
  m
}
versions <- function(m) Filter(length, list(m, m$further))

levels_of <- function(x) if (is.factor(x)) levels(x) else sort(unique(x))
is_discrete <- function(x) !is.numeric(x) || all(x %in% 0:1)
set_to <- function(rows, values) {
  for (name in names(values)) rows[[name]][] <- values[[name]]
  rows
}
# A list of every combination, with the first column varying slowest.
combinations <- function(values) {
  grid <- rev(expand.grid(rev(values), stringsAsFactors = FALSE))
  lapply(seq_len(nrow(grid)), function(i) as.list(grid[i, , drop = FALSE]))
}
at_flags <- function(at) unlist(lapply(names(at), function(name) c("--at", paste0(name, "=", paste(at[[name]], collapse = ",")))))

# The weighted mean prediction for some rows, followed by its gradient in the coefficients.
average <- function(m, rows, type) {
  levels <- if (inherits(m$fit, "ivreg")) m$fit$levels else m$fit$xlevels
  frame <- suppressWarnings(model.frame(m$terms, rows, xlev = levels[names(levels) %in% rownames(attr(m$terms, "factors"))]))
  x <- model.matrix(m$terms, frame, if (!inherits(m$fit, "ivreg")) m$fit$contrasts)[, names(coef(m$fit)), drop = FALSE]
  eta <- drop(x %*% coef(m$fit)) + if (is.null(model.offset(frame))) 0 else model.offset(frame)
  scale <- if (is.null(m$family) || type == "link") gaussian() else m$family
  colSums(cbind(scale$linkinv(eta), scale$mu.eta(eta) * x) * rows$.weight) / sum(rows$.weight)
}
covariance_of <- function(m, averages) averages[, -1, drop = FALSE] %*% m$covariance %*% t(averages[, -1, drop = FALSE])

wald <- function(estimate, std_error, df, level) {
  statistic <- estimate / std_error
  reach <- qt((1 + level) / 2, df) * std_error
  data.frame(estimate, std_error, statistic, p_value = 2 * pt(-abs(statistic), df), conf_low = estimate - reach, conf_high = estimate + reach)
}
INTERVAL <- c("estimate", "std_error", "conf_low", "conf_high")
renamed <- function(table) {
  setNames(as.data.frame(table)[c("estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high")],
           c("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"))
}
stacked <- function(groups) do.call(rbind, Map(function(rows, i) cbind(rows, .group = i), groups, seq_along(groups)))
# The default first step, 1e-4 of each coefficient, magnifies the rounding error of a slope.
RICHARDSON <- list("richardson", d = 1e-2, eps = 1e-2)
# For a plain glm, marginaleffects 0.32 builds poly, ns and scale afresh from the shifted rows, so that their slope comes out
# as 0. Given a class that it does not know, it calls predict, which keeps the fit's constants.
through_predict <- function(fit) if (inherits(fit, "glm")) structure(fit, class = c("frozen", class(fit))) else fit

effects <- function(m, of = NULL, over = NULL, at = NULL, type = "response", level = 0.95) {
  columns <- if (is.null(of)) all.vars(m$terms) else pieces(of, ",")
  groups <- if (!is.null(over)) split(m$rows, m$rows[[over]]) else if (!is.null(at)) lapply(combinations(at), set_to, rows = m$rows) else list(m$rows)
  spread <- function(column) min(sd(m$rows[[column]]), if (all(m$rows[[column]] > 0)) 10 * min(m$rows[[column]]))

  table <- do.call(rbind, lapply(columns, function(column) {
    x <- m$rows[[column]]
    # bs warns of the half step beyond its boundary.
    found <- suppressWarnings(avg_slopes(
      through_predict(m$fit), stacked(groups), column, type = type, by = ".group", vcov = m$covariance, conf_level = level,
      wts = ".weight", df = m$df, eps = if (!is_discrete(x)) 2e-5 * spread(column), numderiv = RICHARDSON))
    contrast <- if (is.factor(x)) match(found$contrast, paste(levels(x), "-", levels(x)[1])) else rep(1, nrow(found))
    renamed(found)[order(contrast, found$.group), ]
  }))

  by_hand <- function(m) {
    change <- function(rows, column, to) {
      with_value <- function(value) average(m, replace(rows, column, list(value)), type)
      x <- rows[[column]]
      if (!is.na(to)) return(with_value(replace(x, TRUE, to)) - with_value(replace(x, TRUE, levels_of(m$rows[[column]])[1])))
      h <- 2e-4 * spread(column)
      (8 * (with_value(x + h) - with_value(x - h)) - with_value(x + 2 * h) + with_value(x - 2 * h)) / (12 * h)
    }
    changes <- NULL
    for (column in columns) for (to in if (is_discrete(m$rows[[column]])) levels_of(m$rows[[column]])[-1] else NA) for (rows in groups) {
      changes <- rbind(changes, change(rows, column, to))
    }
    list(effects = wald(changes[, 1], sqrt(diag(covariance_of(m, changes))), m$df, level))
  }
  options <- flags("--of" = of, "--over" = over, "--type" = if (type == "link") type, "--level" = if (level != 0.95) level)
  record(m, "effects", c(options, at_flags(at)), list(effects = table), lapply(versions(m), by_hand))
  invisible(table)
}

# The upper tail of the studentised range by quadrature, to measure the error of ptukey and qtukey.
range_tail <- function(q, k, df) {
  integral <- function(f, from, to) integrate(f, from, to, rel.tol = 1e-11, abs.tol = 1e-15)$value
  known_sd <- Vectorize(function(w) {
    integral(function(z) k * dnorm(z) * (pnorm(z)^(k - 1) - (pnorm(z) - pnorm(z - w))^(k - 1)), -9, 12)
  })
  if (is.infinite(df)) return(known_sd(q))
  ends <- sqrt(c(qchisq(1e-16, df), qchisq(1e-16, df, lower.tail = FALSE)) / df)
  integral(function(s) known_sd(q * s) * dchisq(df * s^2, df) * 2 * df * s, ends[1], ends[2])
}

# In TukeyHSD's order: b - a, c - a, d - a, c - b, and so on.
differences <- function(estimate, covariance, df, level, adjust) {
  k <- length(estimate)
  weights <- t(apply(combn(k, 2), 2, function(pair) replace(numeric(k), pair, c(-1, 1))))
  table <- wald(drop(weights %*% estimate), sqrt(diag(weights %*% covariance %*% t(weights))), df,
                if (adjust == "holm") 1 - (1 - level) / nrow(weights) else level)
  if (adjust == "holm") table$p_value <- p.adjust(table$p_value, "holm")
  if (adjust != "tukey") return(table)
  reach <- uniroot(function(q) range_tail(q, k, df) - 1 + level, c(1, 15), tol = 1e-11)$root / sqrt(2) * table$std_error
  transform(table, p_value = sapply(abs(statistic) * sqrt(2), range_tail, k, df), conf_low = estimate - reach, conf_high = estimate + reach)
}

# `pairwise` is the adjustment.
means <- function(m, of, at = NULL, type = "response", level = 0.95, balanced = FALSE, pairwise = NULL) {
  stopifnot(is.null(pairwise) || is.null(m$family) || type == "link", lengths(at) == 1)
  columns <- pieces(of, ",")
  cells <- combinations(c(lapply(m$rows[columns], levels_of), at))
  is_mapped_back <- balanced && !is.null(m$family) && type == "response"
  rows <- m$rows
  if (balanced) {
    # emmeans varies its first column fastest. Its means of numbers are unweighted, and it balances a 0/1 column as a factor.
    grid <- emmeans(m$fit, rev(columns), at = as.list(at), data = rows, vcov. = m$covariance, df = m$df)
    found <- confint(grid, level = level, type = if (is_mapped_back) "response" else "link")
    table <- setNames(as.data.frame(found)[length(columns) + c(1, 2, 4, 5)], INTERVAL)
    values <- lapply(rows[all.vars(m$terms)], function(x) if (is_discrete(x)) sort(unique(x)) else mean(x))
    rows <- cbind(expand.grid(values), .weight = 1)
  } else {
    found <- avg_predictions(through_predict(m$fit), stacked(lapply(cells, set_to, rows = rows)), type = type, by = ".group",
                             vcov = m$covariance, conf_level = level, wts = ".weight", df = m$df, numderiv = RICHARDSON)
    stopifnot(!is.unsorted(found$.group))
    table <- renamed(found)[INTERVAL]
    grid <- emmobj(found$estimate, vcov(found), levels = list(cell = seq_along(cells)), df = m$df)
  }
  tables <- list(means = table)
  if (!is.null(pairwise)) {
    found <- as.data.frame(summary(pairs(grid, adjust = pairwise), infer = TRUE, level = level, type = "link"))
    tables$contrasts <- data.frame(estimate = -found$estimate, std_error = found$SE, statistic = -found[[7]], p_value = found$p.value,
                                   conf_low = -found[[6]], conf_high = -found[[5]])
  }

  by_hand <- function(m) {
    averages <- t(sapply(cells, function(cell) average(m, set_to(rows, cell), if (balanced) "link" else type)))
    covariance <- covariance_of(m, averages)
    table <- wald(averages[, 1], sqrt(diag(covariance)), m$df, level)
    if (is_mapped_back) {
      ends <- lapply(table[c("conf_low", "conf_high")], m$family$linkinv)
      table <- transform(table, estimate = m$family$linkinv(estimate), std_error = abs(m$family$mu.eta(estimate)) * std_error,
                         conf_low = do.call(pmin, ends), conf_high = do.call(pmax, ends))
    }
    list(means = table, contrasts = if (!is.null(pairwise)) differences(averages[, 1], covariance, m$df, level, pairwise))
  }
  options <- c(flags("--of" = of, "--type" = if (type == "link") type, "--level" = if (level != 0.95) level), at_flags(at),
               if (balanced) "--balanced", if (!is.null(pairwise)) c("--pairwise", if (pairwise != "tukey") c("--adjust", pairwise)))
  record(m, "means", options, tables, lapply(versions(m), by_hand))
  invisible(tables)
}

joint_test <- function(chi_squared, rank, df) {
  if (is.infinite(df)) return(data.frame(statistic = chi_squared, df = rank, p_value = pchisq(chi_squared, rank, lower.tail = FALSE)))
  data.frame(statistic = chi_squared / rank, df = rank, p_value = pf(chi_squared / rank, rank, df, lower.tail = FALSE))
}

# Each expression is tested against 0. deltaMethod differentiates symbolically, but its interval is always the normal one.
expressions <- function(m, ..., level = 0.95) {
  b <- coef(m$fit)
  found <- do.call(rbind, lapply(c(...), function(text) {
    for (i in order(-nchar(names(b)))) text <- gsub(names(b)[i], sprintf("B%d", i), text, fixed = TRUE)
    car::deltaMethod(setNames(b, sprintf("B%d", seq_along(b))), text, vcov. = unname(m$covariance))
  }))
  tables <- list(restrictions = wald(found$Estimate, found$SE, m$df, level)[INTERVAL])
  if (nrow(found) == 1) tables$hypothesis <- joint_test((found$Estimate / found$SE)^2, 1L, m$df)
  record(m, "hypothesis", c(rbind("-t", paste(c(...), "= 0")), flags("--level" = if (level != 0.95) level)), tables)
}

whole_terms <- function(m, ...) {
  is_tested <- attr(model.matrix(m$fit), "assign") %in% match(c(...), labels(m$terms))
  test <- car::linearHypothesis(m$fit, diag(length(is_tested))[is_tested, ], vcov. = m$covariance, test = "Chisq")
  record(m, "hypothesis", c(rbind("-t", c(...))), list(hypothesis = joint_test(test$Chisq[2], sum(is_tested), m$df)))
}

agrees <- function(a, b) stopifnot(gap(unname(a), unname(b)) < 1e-7)

# Linear models, and the functions that a slope passes through.
m <- model("cars", "dist ~ speed + I(speed^2)")
gradient <- c(0, 1, 2 * mean(m$rows$speed))
found <- effects(m)
agrees(found$estimate, sum(gradient * coef(m$fit)))
agrees(found$std_error, sqrt(drop(gradient %*% m$covariance %*% gradient)))
effects(m, "speed", at = list(speed = c(10, 20)), level = 0.9)
expressions(m, "-speed / (2 * I(speed^2))")
m <- model("trees", "log(Volume) ~ log(Girth) + sqrt(Height)")
agrees(effects(m)$estimate, coef(m$fit)[-1] * with(m$rows, c(mean(1 / Girth), mean(0.5 / sqrt(Height)))))
expressions(m, "log(Girth) / sqrt(Height)", "exp((Intercept))")
m <- model("swiss", "Fertility ~ poly(Education, 3) + scale(Agriculture) * Catholic", vcov = "hc3")
effects(m)
whole_terms(m, "poly(Education, 3)")
m <- model("airquality", "Ozone ~ ns(Temp, 3) + bs(Wind, df = 5) + Solar.R + factor(Month)")
effects(m)
means(m, "Month", pairwise = "tukey")
means(m, "Month", balanced = TRUE)
whole_terms(m, "factor(Month)", "ns(Temp, 3)")
m <- model("LifeCycleSavings", "sr ~ pop15:ddpi + log(dpi) + I(pop75 / pop15) + ddpi", subset = "ddpi < 10")
effects(m)
effects(m, "ddpi", at = list(pop15 = c(25, 35, 45)))

# Factors, logicals and 0/1 columns. The levels of f are in mixed case.
m <- model("grid", "y ~ f * a * flag + g")
effects(m)
effects(m, "a,flag", over = "f")
effects(m, "f", at = list(a = c(2, 8)))
means(m, "f,flag")
means(m, "flag,f", balanced = TRUE)
m <- model("grid", "y ~ g * b + f + gappy", weights = "w + 1", vcov = "hc3")
effects(m)
effects(m, "g,b", over = "f")
means(m, "g", at = list(b = 0.5), pairwise = "holm")
m <- model("grid", "y ~ f * g + a", weights = "n")
means(m, "f", balanced = TRUE, pairwise = "tukey")
m <- model("grid", "y ~ ordered(f) * a + g", subset = "n > 40")
effects(m)
means(m, "f", at = list(a = 3), balanced = TRUE, pairwise = "none")
m <- model("ToothGrowth", "len ~ supp * ordered(dose)")
effects(m, "dose", over = "supp")
means(m, "supp,dose", pairwise = "tukey")
whole_terms(m, "supp:ordered(dose)")
m <- model("npk", "yield ~ N * P + K + factor(block)")
effects(m)
means(m, "N,P", level = 0.99)
m <- model("Seatbelts", "front ~ law * PetrolPrice + log(kms)", vcov = "hc3")
effects(m, "PetrolPrice,kms", over = "law")
m <- model("OrchardSprays", "log(decrease) ~ treatment")
found <- means(m, "treatment", balanced = TRUE, pairwise = "tukey")$contrasts
honest <- TukeyHSD(aov(log(decrease) ~ treatment, m$rows))$treatment
agrees(as.matrix(found[c("estimate", "conf_low", "conf_high", "p_value")]), honest)
m <- model("iris", "Sepal.Length ~ Species * Petal.Length + poly(Sepal.Width, 2)")
means(m, "Species", balanced = TRUE, pairwise = "holm", level = 0.9)
means(m, "Species", pairwise = "none")
m <- model("ChickWeight", "weight ~ factor(Diet) * poly(Time, 2)", vcov = "cluster:Chick")
effects(m)
effects(m, "Diet", at = list(Time = c(10, 20)))
means(m, "Diet", balanced = TRUE, pairwise = "tukey")
whole_terms(m, "factor(Diet)")

# Binomial models.
m <- model("CollegeDistance", "education > 13 ~ score + distance + ethnicity", "binomial")
agrees(effects(m)$estimate[1:2], coef(m$fit)[2:3] * mean(dlogis(predict(m$fit))))
means(m, "ethnicity")
means(m, "ethnicity", balanced = TRUE)
means(m, "ethnicity", type = "link", balanced = TRUE, pairwise = "tukey")
expressions(m, "exp(score) - 1", level = 0.9)
whole_terms(m, "ethnicity")
m <- model("CollegeDistance", "fcollege == \"yes\" ~ ns(score, 3) * gender + mcollege", "binomial", "probit", vcov = "cluster:state")
effects(m, "score,mcollege", over = "gender")
effects(m, type = "link")
means(m, "gender,mcollege")
m <- model("quakes", "mag > 4.8 ~ log(depth) + poly(lat, 2)", "binomial", "cloglog", vcov = "hc3", subset = "long > 175")
effects(m, level = 0.99)
m <- model("esoph", "cbind(ncases, ncontrols) ~ ordered(agegp) + alcgp + tobgp", "binomial")
effects(m, "alcgp,agegp")
means(m, "tobgp")
means(m, "alcgp", balanced = TRUE, level = 0.9)
m <- model("grid", "cbind(k, n) ~ a * f + b", "quasibinomial")
effects(m, "a", over = "f")
means(m, "f", type = "link", pairwise = "tukey")
m <- model("UCBAdmissions", "Admit == \"Admitted\" ~ Gender * Dept", "binomial", weights = "Freq")
effects(m, "Gender", over = "Dept")
means(m, "Gender")

# Counts and positive responses.
m <- model("Guns", "murders ~ law * income + male + offset(log(population))", "poisson", vcov = "cluster:state")
effects(m, "law,income,male")
means(m, "law")
means(m, "law", at = list(population = 1), balanced = TRUE)
expressions(m, "-lawyes / lawyes:income")
m <- model("Seatbelts", "VanKilled ~ law + PetrolPrice + offset(log(kms))", "poisson")
agrees(effects(m, "law,PetrolPrice")$estimate[2], coef(m$fit)[3] * mean(m$rows$VanKilled))
means(m, "law", type = "link")
m <- model("Seatbelts", "DriversKilled ~ scale(kms) + law * PetrolPrice", "quasipoisson")
agrees(effects(m, "kms,law")$estimate[1], coef(m$fit)[2] / sd(m$rows$kms) * mean(m$rows$DriversKilled))
effects(m, "law", at = list(PetrolPrice = c(0.11, 0.12), kms = 18000))
expressions(m, "exp(law + 0.115 * law:PetrolPrice) - 1", "sqrt((Intercept)) * PetrolPrice^2")
m <- model("grid", "count ~ f + a + flag", "quasipoisson", weights = "w")
effects(m, "a,f", over = "flag")
whole_terms(m, "f")
m <- model("Seatbelts", "rear ~ law + factor(VanKilled) + kms", "quasipoisson", subset = "VanKilled %in% 4:7")
means(m, "VanKilled", balanced = TRUE)
m <- model("airquality", "Ozone ~ Temp + log(Wind) + factor(Month)", "gamma", "log")
effects(m)
means(m, "Month", type = "link", balanced = TRUE, pairwise = "holm")
m <- model("ToothGrowth", "len ~ supp + log(dose)", "gamma")
effects(m)
means(m, "supp", balanced = TRUE)

# Instruments.
m <- model("CollegeDistance", "score ~ ethnicity + unemp + I(unemp^2) | education ~ fcollege + mcollege",
           r_formula = "score ~ ethnicity + unemp + I(unemp^2) + education | ethnicity + unemp + I(unemp^2) + fcollege + mcollege")
effects(m, "ethnicity,unemp,education")
means(m, "ethnicity", pairwise = "tukey")
expressions(m, "ethnicityother / education")
m <- model("Produc", "log(gsp) ~ unemp | log(pcap) ~ log(hwy) + log(water)", vcov = "cluster:state",
           r_formula = "log(gsp) ~ unemp + log(pcap) | unemp + log(hwy) + log(water)")
effects(m, "unemp,pcap")

# Absorbed effects. No group is a singleton or fitted perfectly, so all rows are used. The errors count the dummies' own.
m <- model("Produc", "log(gsp) ~ log(emp) * unemp | state + year", r_formula = "log(gsp) ~ log(emp) * unemp + state + factor(year)")
effects(m, "emp,unemp")
effects(m, "emp", at = list(unemp = c(4, 9)))
m <- model("grid", "y ~ f * a | g", weights = "w", r_formula = "y ~ f * a + g")
effects(m, "f,a")
means(m, "f", pairwise = "tukey")
m <- model("grid", "count ~ a + I(a^2) + flag | f + g", "poisson", r_formula = "count ~ a + I(a^2) + flag + f + g")
effects(m, "a,flag")
means(m, "flag")
m <- model("Produc", "unemp > 6.5 ~ log(emp) + I(water / pcap) | region", "binomial",
           r_formula = "unemp > 6.5 ~ log(emp) + I(water / pcap) + factor(region)")
stopifnot(with(m$rows, table(region, unemp > 6.5)) > 0)
effects(m, "emp")
m <- model("CollegeDistance", "education > 13 ~ score + fcollege | ethnicity + gender", "binomial",
           r_formula = "education > 13 ~ score + fcollege + ethnicity + gender")
effects(m, "score,fcollege")
effects(m, "score", over = "fcollege")
means(m, "fcollege")
close(answers)
