# Records the answers for absorbed effects and instruments in panels.jsonl, and writes the data that they are for.
# Run from this folder, after record.R, with R 4.5 and the packages AER, fixest 0.14, jsonlite and plm: Rscript panels.R
suppressMessages(library(fixest))
setFixest_notes(FALSE)
setFixest_nthreads(1)

data(Produc, package = "plm")
data(Guns, CollegeDistance, package = "AER")
set.seed(23)
guns <- transform(Guns, murders = round(murder * population * 10), income = round(income / 1000, 3), afam = round(afam, 3),
                  male = round(male, 3), population = round(population, 4))
guns <- guns[runif(nrow(guns)) < 0.6, c("state", "year", "violent", "murders", "prisoners", "afam", "male", "population", "income", "law")]
guns <- guns[!(guns$state %in% c("Alaska", "Iowa", "Texas") & duplicated(guns$state)), ]
college <- transform(CollegeDistance, state = as.integer(factor(wage)), score = round(score, 2), unemp = round(unemp, 1),
                     distance = round(distance, 1), tuition = round(tuition, 3))
tables <- list(
  Produc = Produc[c("state", "year", "region", "pcap", "hwy", "water", "gsp", "emp", "unemp")],
  Guns = guns[sample(nrow(guns)), ],
  CollegeDistance = college[seq(1, nrow(college), 10), c("state", "gender", "ethnicity", "score", "fcollege", "mcollege", "unemp",
                                                         "distance", "tuition", "education")])
for (name in names(tables)) write.csv(tables[[name]], sprintf("data/%s.csv", name), row.names = FALSE, quote = FALSE)

answers <- file("panels.jsonl", "w")
record <- function(args, ...) {
  writeLines(jsonlite::toJSON(c(list(args = I(args)), Filter(length, list(...))), auto_unbox = TRUE, digits = I(12), na = "null"), answers)
}
columns <- function(...) lapply(Filter(length, list(...)), function(x) I(unname(x)))
pieces <- function(text, by) trimws(strsplit(text, by, fixed = TRUE)[[1]])

# The same model by lm, glm or ivreg with dummies, on the rows that fixest kept. Its last coefficients are fixest's.
with_dummies <- function(fit, parts, data, family) {
  data <- droplevels(data[obs(fit), ])
  effects <- unlist(lapply(grep("~", parts[-1], invert = TRUE, value = TRUE), pieces, "+"))
  terms <- sub("^(\\w+)$", "factor(\\1)", effects)
  terms <- sub("^(\\w+)\\^(\\w+)$", "factor(paste(\\1, \\2))", terms)
  terms <- sub("^(\\w+)\\[(\\w+)\\]$", "factor(\\1) + factor(\\1):I(\\2 - mean(\\2))", terms)
  dummies <- matrix(0, nrow(data), 0)
  if (length(terms)) {
    dummies <- model.matrix(reformulate(terms), data)
    independent <- qr(dummies)
    dummies <- dummies[, independent$pivot[seq_len(independent$rank)]]
  }
  y <- as.numeric(model.matrix(fit, type = "lhs"))
  w <- fit$weights
  if (isTRUE(fit$is_iv)) {
    exogenous <- model.matrix(fit, type = "iv.exo")
    x <- cbind(exogenous, model.matrix(fit, type = "iv.endo"))[, sub("^fit_", "", names(coef(fit))), drop = FALSE]
    x <- cbind(dummies, x)
    z <- cbind(dummies, exogenous, model.matrix(fit, type = "iv.inst"))
  } else {
    x <- cbind(dummies, model.matrix(fit, type = "rhs"))
  }
  # The first column is the intercept. It goes back in by the formula, so that R² is about the mean.
  x <- x[, -1, drop = FALSE]
  if (isTRUE(fit$is_iv)) {
    z <- z[, -1, drop = FALSE]
    # ivreg's diagnostics know an exogenous column by its having the same name on both sides.
    sides <- sapply(list(x, z), function(side) paste(make.names(colnames(side)), collapse = " + "))
    return(AER::ivreg(as.formula(paste("y ~", sides[1], "|", sides[2])), data = data.frame(x, z), weights = w))
  }
  if (is.null(family)) return(lm(y ~ x, weights = w, offset = fit$offset))
  glm(y ~ x, family, weights = w, offset = fit$offset, control = list(epsilon = 1e-13, maxit = 100))
}

# The arguments are regcli's. `panel` is the unit and the time.
model <- function(name, formula, vcov = "classical", family = NULL, link = NULL, weights = NULL, panel = NULL) {
  data <- read.csv(sprintf("data/%s.csv", name), stringsAsFactors = TRUE)
  parts <- pieces(formula, "|")
  kind <- pieces(vcov, ":")
  given <- list(as.formula(formula), data, fixef.tol = 1e-11, fixef.iter = 1e5, vcov = switch(
    kind[1], classical = "iid", hc1 = "hetero", cluster = reformulate(pieces(kind[2], ",")),
    nw = NW(as.integer(kind[2])), dk = DK(as.integer(kind[2]))))
  given$weights <- if (!is.null(weights)) eval(str2lang(weights), data)
  given$panel.id <- panel
  r_family <- if (!is.null(family)) do.call(sub("gamma", "Gamma", family), as.list(link))
  fit <- if (is.null(family)) do.call(feols, given) else do.call(feglm, c(given, list(family = r_family, glm.tol = 1e-12, glm.iter = 200)))
  dummies <- with_dummies(fit, parts, data, r_family)
  exact <- tail(coef(summary(dummies)), length(coef(fit)))
  stopifnot(all.equal(unname(exact[, 1]), as.vector(coef(fit)), tolerance = if (is.null(family)) 1e-9 else 1e-5))
  table <- if (vcov == "classical") exact else coeftable(fit)

  is_iv <- isTRUE(fit$is_iv)
  has_r_squared <- is.null(family) && is.null(fit$offset)
  tests <- if (is_iv && length(parts) == 2 && vcov == "classical" && is.null(weights)) summary(dummies, diagnostics = TRUE)$diagnostics
  options <- c("--vcov" = if (vcov != "classical") vcov, "--family" = family, "--link" = link, "--weights" = weights,
               "--panel" = panel[1], "--time" = panel[2])
  args <- c("fit", sprintf("%s.csv", name), formula, rbind(names(options), options))
  # regcli stops where glm does, and these fits are taken further. The gap is widest where convergence is slow.
  is_slow <- identical(family, "gamma") || (identical(family, "binomial") && name == "Guns")
  tolerance <- if (is.null(family)) 1e-7 else if (is_slow) 2e-3 else 2e-4
  # Far in the tail, a p-value's relative error is up to t² times the statistic's. The test's floor for the column covers
  # such p-values only beside a moderate one, so otherwise they are left out.
  record(args, tolerance = tolerance,
         coefficients = columns(term = sub("^fit_", "", names(coef(fit))), estimate = table[, 1], std_error = table[, 2],
                                p_value = if (max(table[, 4]) > 1e-8) table[, 4]),
         model = columns(nobs = nobs(fit), r_squared = if (has_r_squared) summary(dummies)$r.squared,
                         within_r_squared = if (has_r_squared && !is_iv && length(parts) > 1) r2(fit, "wr2"),
                         deviance = if (!is.null(family)) deviance(fit)),
         instruments = if (!is.null(tests)) columns(test = c(rep("weak_instruments", nrow(tests) - 2), "wu_hausman", "sargan"),
                                                    statistic = tests[, "statistic"], p_value = tests[, "p-value"]))
}

# A balanced panel. States are nested in regions.
output <- function(effects, ...) model("Produc", paste("log(gsp) ~ log(pcap) + log(emp) + unemp |", effects), ...)
output("state")
for (vcov in c("classical", "hc1", "cluster:state", "cluster:region", "cluster:state,year")) output("state + year", vcov)
output("state", "cluster:year")
for (vcov in c("nw:2", "dk:2")) output("state + year", vcov, panel = c("state", "year"))
model("Produc", "log(gsp) ~ log(pcap) + log(emp) + unemp", "dk:2", panel = c("state", "year"))
model("Produc", "log(gsp) ~ log(pcap) + log(emp) + unemp", "cluster:state,year")
# This covariance has negative eigenvalues.
model("Guns", "violent ~ law + income + male + afam | state", "cluster:year,law")
output("region^year", "hc1")
output("state + region^year")
output("state + region^year", "cluster:state")
output("state[year]")
output("state[year]", "hc1")
model("Produc", "log(gsp) ~ log(pcap) + log(emp) | state[unemp] + year", "cluster:state")
model("Produc", "log(gsp) ~ log(pcap) + unemp + offset(log(emp)) | state + year")
model("Produc", "log(gsp) ~ log(emp) * unemp + log(pcap) | state", "hc1", weights = "emp")

# Unbalanced and shuffled, with singletons.
crime <- function(effects, ...) model("Guns", paste("log(violent) ~ law + income + male |", effects), ...)
for (vcov in c("classical", "hc1", "cluster:state", "cluster:state,year")) crime("state + year", vcov)
for (vcov in c("classical", "cluster:state")) crime("state + year", vcov, weights = "population")
for (vcov in c("nw:2", "dk:2")) crime("state", vcov, panel = c("state", "year"))
for (vcov in c("classical", "cluster:state")) model("Guns", "log(violent) ~ income + male | state + year + law", vcov)
model("CollegeDistance", "score ~ distance + unemp | state + ethnicity + education", "hc1")

# Event-study terms.
model("ChickWeight", "log(weight) ~ i(Time, ref = 0) | Chick")
model("Produc", "log(gsp) ~ i(year, unemp, ref = 1978) + log(emp) | state + year", "cluster:state")
model("Orange", "circumference ~ i(Tree, ref = 3) + age")

# Generalised linear models. Many states never cross the binomial model's threshold, and so are fitted perfectly.
murders <- "murders ~ law + income + male + offset(log(population)) | state + year"
for (vcov in c("classical", "hc1", "cluster:state", "cluster:state,year")) model("Guns", murders, vcov, "poisson")
for (vcov in c("classical", "cluster:state")) model("Guns", murders, vcov, "quasipoisson")
model("Guns", "murders ~ law + income | state", "hc1", "poisson", weights = "1/population")
for (vcov in c("classical", "cluster:state")) model("Guns", "murders/population > 60 ~ law + income | state", vcov, "binomial")
model("CollegeDistance", "education > 13 ~ score + distance | state + ethnicity", "hc1", "binomial", "probit")
for (vcov in c("classical", "cluster:state")) model("Guns", "violent ~ law + income + male | state + year", vcov, "gamma", "log")

# Instruments.
school <- function(rest, ...) model("CollegeDistance", paste("score ~ gender + unemp |", rest), ...)
school("education ~ fcollege")
for (vcov in c("classical", "hc1", "cluster:state")) school("education ~ fcollege + mcollege + distance", vcov)
school("education ~ fcollege + mcollege", weights = "tuition")
model("Produc", "log(gsp) ~ unemp | log(pcap) + log(emp) ~ log(hwy) + log(water) + year")
for (vcov in c("classical", "hc1", "cluster:state")) {
  model("Produc", "log(gsp) ~ log(emp) + unemp | state + year | log(pcap) ~ log(hwy) + log(water)", vcov)
}
model("Produc", "log(gsp) ~ 1 | state | log(pcap) + log(emp) ~ log(hwy) + log(water) + unemp", "cluster:state")
model("Guns", "log(violent) ~ law + income | state + year | log(prisoners) ~ afam + male", "cluster:state", weights = "population")
close(answers)
