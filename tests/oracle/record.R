# Records R's answers in answers.jsonl, and writes the data that they are for.
# Run from this folder with R 4.5 and the packages car, data.table, fixest, jsonlite, lmtest and sandwich: Rscript record.R
suppressMessages({library(splines); library(car); library(lmtest); library(sandwich)})
options(useFancyQuotes = FALSE, width = 80, warn = -1)
icuSetCollate(locale = "en_US")

set.seed(20)
n <- 120
grid <- data.frame(
  a = round(runif(n, 1, 10), 2), b = round(rnorm(n), 3), n = sample(5:200, n, TRUE), k = sample(c(1, 2, 5, 10), n, TRUE),
  f = sample(c("low", "Mid", "top"), n, TRUE), g = sample(c("east", "West"), n, TRUE), flag = runif(n) < 0.4,
  tied = pmax(round(rnorm(n), 1), 0), w = sample(c(0, 1, 2, 3.5), n, TRUE, c(1, 5, 5, 5)))
grid$y <- round(2 + grid$a + grid$b * (grid$g == "West") + rexp(n), 3)
grid$count <- rpois(n, grid$n / 20 * exp(grid$b / 3))
grid$gappy <- replace(round(rnorm(n), 2), sample(n, 9), NA)
tables <- list(grid = grid, UCBAdmissions = as.data.frame(UCBAdmissions), Titanic = as.data.frame(Titanic),
               Seatbelts = as.data.frame(Seatbelts))

data_for <- function(name) {
  path <- sprintf("data/%s.csv", name)
  write.csv(if (name %in% names(tables)) tables[[name]] else get(name), path, row.names = FALSE)
  read.csv(path, stringsAsFactors = TRUE)
}

answers <- file("answers.jsonl", "w")
unconverged <- character()
record <- function(args, ...) {
  exit <- if (args[3] %in% unconverged) list(exit = 4)
  writeLines(jsonlite::toJSON(c(list(args = I(args), ...), exit), auto_unbox = TRUE, digits = I(12), na = "null"), answers)
}
printed <- function(x, ...) paste(capture.output(print(x, ...)), collapse = "\n")
columns <- function(...) lapply(list(...), function(x) I(unname(x)))

# `...` are R's arguments as text, and the same options of regcli.
fitted_model <- function(name, formula, family = NULL, link = NULL, weights = NULL, subset = NULL) {
  r_family <- if (!is.null(family)) {
    known <- switch(family, gamma = "Gamma", "inverse-gaussian" = "inverse.gaussian", family)
    if (is.null(link)) known else sprintf('%s(link = "%s")', known, link)
  }
  given <- c(family = r_family, data = name, weights = weights, subset = subset)
  call <- sprintf("%s(%s, %s)", if (is.null(family)) "lm" else "glm", formula, paste(names(given), "=", given, collapse = ", "))
  assign(name, data_for(name), globalenv())
  options <- c("--family" = family, "--link" = link, "--weights" = weights, "--subset" = subset)
  fit <- eval(str2lang(call), globalenv())
  if (isFALSE(fit$converged)) unconverged <<- c(unconverged, formula)
  list(fit = fit, data = get(name), args = c(sprintf("%s.csv", name), formula, rbind(names(options), options)))
}

coefficients_of <- function(...) {
  m <- fitted_model(...)
  record(c("fit", m$args), coefficients = columns(term = names(coef(m$fit)), estimate = coef(m$fit), std_error = sqrt(diag(vcov(m$fit)))))
}

summary_of <- function(..., digits = 4) {
  m <- fitted_model(...)
  record(c("fit", m$args, if (digits != 4) c("--digits", digits)), text = printed(summary(m$fit), digits = digits))
}

everything_of <- function(...) {
  m <- fitted_model(...)
  fit <- m$fit
  is_glm <- inherits(fit, "glm")
  summary_of(...)
  coefficients_of(...)
  record(c("fit", m$args), model = columns(nobs = nobs(fit), log_lik = logLik(fit)[1], aic = AIC(fit), bic = BIC(fit)))
  bounds <- suppressMessages(confint(fit))
  if (is_glm) {
    record(c("confint", m$args), tolerance = 1e-5, intervals = columns(conf_low = bounds[, 1], conf_high = bounds[, 2]))
  } else {
    record(c("confint", m$args), text = printed(bounds))
  }
  record(c("anova", m$args), text = printed(anova(fit)))
  if (!anyNA(coef(fit)) && attr(terms(fit), "intercept")) record(c("anova", m$args, "--type", "2"), text = printed(Anova(fit)))
  first <- head(m$data, 6)
  if (is_glm) {
    p <- predict(fit, first, type = "response", se.fit = TRUE)
    record(c("predict", m$args, "--se"), predictions = columns(fit = p$fit, se_fit = p$se.fit))
  } else if (is.null(list(...)$subset)) {
    p <- predict(fit, first, interval = "prediction", weights = if (is.null(weights(fit))) 1 else head(weights(fit), 6))
    record(c("predict", m$args, "--interval", "prediction"), predictions = columns(fit = p[, 1], lwr = p[, 2], upr = p[, 3]))
  }
}

# Models on R's own data sets, through fit, confint, anova and predict.
everything_of("iris", "Sepal.Length ~ Petal.Length * Species")
everything_of("iris", "Petal.Width ~ .")
everything_of("iris", 'Species == "virginica" ~ Sepal.Length + Sepal.Width', "binomial")
everything_of("trees", "log(Volume) ~ log(Girth) + log(Height)")
everything_of("trees", "Volume ~ log(Girth) + log(Height)", "gamma", "log")
everything_of("trees", "Volume ~ Girth", "gaussian", "log")
everything_of("swiss", "Fertility ~ .")
everything_of("swiss", "Fertility ~ Agriculture + Examination + Education + I(Catholic > 50) + Infant.Mortality + I(Education^2)")
everything_of("airquality", "Ozone ~ Solar.R + Wind * Temp")
everything_of("airquality", "log(Ozone) ~ ns(Temp, 3) + factor(Month)")
everything_of("airquality", "Ozone ~ Wind + Temp", "quasipoisson")
everything_of("airquality", "Ozone ~ . - Month - Day")
everything_of("ToothGrowth", "len ~ supp * ordered(dose)")
everything_of("ToothGrowth", "len ~ 0 + supp:factor(dose)")
everything_of("LifeCycleSavings", "sr ~ pop15 + pop75 + dpi + ddpi", weights = "1/pop15")
everything_of("stackloss", "stack.loss ~ .^2")
everything_of("cars", "dist ~ poly(speed, 3)")
everything_of("cars", "dist ~ 0 + speed + I(speed^2)")
everything_of("cars", "dist ~ speed", "poisson", "sqrt")
everything_of("cars", "dist ~ speed", "gamma")
everything_of("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp", "binomial")
everything_of("esoph", "ncases/(ncases + ncontrols) ~ tobgp", "quasibinomial", weights = "ncases + ncontrols")
everything_of("npk", "log(yield) ~ factor(block) + factor(N) * factor(P) * factor(K)")
everything_of("OrchardSprays", "log(decrease) ~ treatment + rowpos + colpos")
everything_of("rock", "log(perm) ~ area + peri + shape")
everything_of("USArrests", "Murder ~ scale(Assault) + cut(UrbanPop, c(30, 60, 75, 100))")
everything_of("pressure", "pressure ~ bs(temperature, df = 6)")
everything_of("ChickWeight", "weight ~ Time * factor(Diet)", subset = "Time > 2")
everything_of("quakes", "stations ~ mag + depth", "poisson")
everything_of("quakes", "mag > 5 ~ stations", "binomial", "cauchit")
everything_of("Orange", "circumference ~ factor(Tree)/age")
everything_of("Loblolly", "height ~ I(1/age)", "inverse-gaussian", "log")
everything_of("attenu", "log10(accel) ~ mag + log10(dist) + offset(-0.002 * dist)")
everything_of("UCBAdmissions", "Admit ~ Gender + Dept", "binomial", "cloglog", weights = "Freq")
everything_of("Titanic", "Freq ~ Class * Sex + Age + Survived", "poisson")
everything_of("Seatbelts", "DriversKilled ~ law + PetrolPrice + offset(log(kms))", "poisson")
everything_of("anscombe", "y3 ~ x2 + y4 + x1", "gamma")
everything_of("BOD", "demand ~ Time")

# The corners of the printed summary.
for (digits in c(2, 3, 6, 10)) summary_of("swiss", "Fertility ~ Education + Catholic", digits = digits)
summary_of("cars", "dist ~ speed", "poisson", digits = 7)
summary_of("grid", "y ~ a + f", weights = "w", subset = "n > 20")
summary_of("grid", "count ~ b + gappy", "poisson", weights = "k", subset = 'g == "east"')
summary_of("grid", "I(y * 1e+09) ~ I(a/1e+06) + b")
summary_of("grid", "I(y/1e+09) ~ I(a * 1e+06) + b")
summary_of("grid", "y ~ 1")
summary_of("grid", "y ~ 0")
summary_of("grid", "y ~ 0 + offset(a)")
summary_of("grid", "y ~ b + offset(a)")
summary_of("grid", 'y ~ relevel(factor(f, levels = c("top", "low", "Mid")), ref = "low") * a')
summary_of("BOD", "demand ~ poly(Time, 5)")
summary_of("BOD", "demand ~ Time + I(Time^2)", subset = "Time > 1")

# The formula language.
for (right in c(
  "poly(a, b, degree = 2)", "poly(a, 2, raw = TRUE):g", "poly(a, 1)", "ns(a, knots = c(3, 6), Boundary.knots = c(2, 9))",
  "ns(tied, 4)", "bs(tied, df = 6)", "bs(a, df = 5, intercept = TRUE) - 1", "bs(a, degree = 1, knots = 5)", "ns(a, 1)",
  "bs(a, knots = 5, Boundary.knots = c(2, 9))", "ns(gappy, 3)", "cut(a, c(0, 2.5, 5, Inf))", "cut(b, c(-Inf, 0, Inf), right = FALSE)",
  "cut(n, c(5, 50, 200), include.lowest = TRUE)", 'cut(a, 3, labels = c("s", "m", "l"), ordered_result = TRUE)',
  "cut(n * 100, 4)", "cut(a, 4, labels = FALSE)", "cut(a, c(2, 4, 8))", 'factor(k, labels = c("i", "ii", "v", "x"))',
  "factor(k/3)", "factor(flag)", "as.factor(k):a", "as.numeric(f)", "as.numeric(flag)", "as.numeric(factor(k))", "ordered(f) * g",
  "0 + ordered(k)", "ordered(n%%6)", "relevel(f, 3)", 'interaction(g, k, sep = "_")', "round(a, 1) + floor(b) + ceiling(a * b)",
  "pmin(a, 5) + pmax(b, 0, tied)", "log(a, base = 3) + log1p(n) + expm1(b) + sign(b) + tan(b) + abs(b)", "I(-a^2) + I(2^-b) + I(n%/%7)",
  "is.na(gappy) + ifelse(is.na(gappy), 0, gappy)", "ifelse(a > 5, a, NA)", 'ifelse(gappy > 0, "up", "down")', "I(!flag & a > 3 | b < 0)",
  'I(f %in% c("low", "top")) + I(n %in% 1:50)', "I(gappy > 0 | flag)", "I((a - median(a))/sd(a)) + I(b/max(b) - min(n))",
  "scale(a, center = FALSE) + scale(b, 1, 2)", "(a + b)^2 - a:b", "a * f - f", "f/(a + b)", "(f + g)/a", "a + (b + f) %in% g",
  "-1 + a:f + g", "0 + a + g:f", "f:g:flag", "y + a", "+a - 0", "a - (1 + b)", "I(a**2) + I(n + 5L) + I(b * 100000) + I(1/a + 1e-4)"
)) coefficients_of("grid", paste("y ~", right))

set.seed(21)
random_terms <- function(depth) {
  if (depth == 0 || runif(1) < 0.15) return(sample(c("a", "b", "f", "g", "flag", "poly(n, 2)"), 1))
  operator <- sample(c("+", "+", "+", ":", "*", "/", "-", "%in%", "^"), 1)
  if (operator == "^") return(sprintf("(%s + %s)^2", random_terms(depth - 1), random_terms(0)))
  sprintf("(%s %s %s)", random_terms(depth - 1), operator, random_terms(depth - 1))
}
for (i in 1:80) {
  formula <- paste("y ~", random_terms(3), if (runif(1) < 0.3) "- 1" else "")
  if (length(coef(lm(formula, grid))) %in% 1:30) coefficients_of("grid", formula)
}

# Robust errors, tests and influence.
for (m in list(fitted_model("grid", "y ~ a + f * b", weights = "k"), fitted_model("grid", "count ~ b + g + offset(log(n))", "poisson"),
               fitted_model("grid", "flag ~ a + b", "binomial", "probit"), fitted_model("grid", "y ~ a + b", "gamma"))) {
  fit <- m$fit
  for (type in c("HC0", "HC1", "HC2", "HC3")) {
    record(c("fit", m$args, "--vcov", tolower(type)), coefficients = columns(std_error = sqrt(diag(vcovHC(fit, type = type)))))
  }
  record(c("fit", m$args, "--vcov", "cluster:n"), coefficients = columns(std_error = sqrt(diag(vcovCL(fit, ~n)))))
  is_fixed <- family(fit)$family %in% c("poisson", "binomial")
  for (vcov in c("classical", "hc1")) {
    test <- linearHypothesis(fit, c("b = 0.1", "2 * b - (Intercept) = 1"), test = if (is_fixed) "Chisq" else "F",
                             vcov. = if (vcov == "hc1") vcovHC(fit, type = "HC1"))
    record(c("hypothesis", m$args, "--vcov", vcov, "-t", "b = 0.1", "-t", "2 * b - (Intercept) = 1"),
           hypothesis = columns(statistic = test[2, ncol(test) - 1], p_value = test[2, ncol(test)]))
  }
  record(c("diagnostics", m$args, "--rows"), rows = lapply(columns(
    fitted = fitted(fit), std_residual = rstandard(fit), stud_residual = rstudent(fit), hat = hatvalues(fit),
    cooks_d = cooks.distance(fit), dffits = dffits(fit)), head, 5))
  record(c("diagnostics", m$args), vif = columns(gvif = as.matrix(suppressMessages(vif(fit)))[, 1]))
}
m <- fitted_model("grid", "y ~ a + f * b")
record(c("anova", m$args, "--type", "2", "--vcov", "hc3"), anova = columns(statistic = head(Anova(m$fit, white.adjust = "hc3")$F, -1)))
for (m in list(fitted_model("cars", "dist ~ speed"), fitted_model("swiss", "Fertility ~ ."), fitted_model("grid", "y ~ a + f"),
               fitted_model("BOD", "demand ~ Time"), fitted_model("trees", "Volume ~ 0 + Girth + Height"))) {
  fit <- m$fit
  tests <- list(resettest(fit), bptest(fit), dwtest(fit), shapiro.test(resid(fit)))
  worst <- outlierTest(fit, cutoff = Inf, n.max = 1)
  record(c("diagnostics", m$args), tolerance = 1e-4, checks = columns(
    statistic = c(sapply(tests, `[[`, "statistic"), worst$rstudent), p_value = c(sapply(tests, `[[`, "p.value"), min(worst$bonf.p, 1, na.rm = TRUE))))
}
for (family in list(NULL, "poisson", "quasipoisson")) {
  models <- lapply(c("count ~ 1", "count ~ b + f", "count ~ b * f + log(n)"), function(formula) fitted_model("grid", formula, family))
  record(c("anova", "grid.csv", sapply(models, function(m) m$args[2]), models[[1]]$args[-(1:2)]),
         text = printed(do.call(anova, lapply(models, `[[`, "fit"))))
}
sleep <- data_for("sleep")
record(c("ttest", "sleep.csv", "extra ~ group"), text = printed(t.test(extra ~ group, sleep)))
record(c("ttest", "sleep.csv", "extra ~ 1", "--level", "0.9"), text = printed(t.test(extra ~ 1, sleep, conf.level = 0.9)))
record(c("ttest", "grid.csv", "y ~ g", "--equal-variance"), text = printed(t.test(y ~ g, grid, var.equal = TRUE)))
for (level in c(0.5, 0.9, 0.999)) record(c("confint", "cars.csv", "dist ~ speed", "--level", level), text = printed(confint(lm(dist ~ speed, cars), level = level)))
pairs <- cor(airquality[1:3], use = "pairwise.complete.obs")
record(c("describe", "airquality.csv", "-c", "Ozone,Solar.R,Wind", "--correlations"), correlations = columns(Ozone = pairs[, 1], Wind = pairs[, 3]),
       numeric = with(airquality, columns(q1 = quantile(Ozone, 0.25, TRUE), sd = sd(Ozone, TRUE), missing = sum(is.na(Ozone)))))

# Time. The rows are shuffled, since their order must not matter.
set.seed(22)
daily <- expand.grid(date = as.Date("2023-11-20") + 0:119, site = c("a", "b", "c"))[-c(7, 130, 131, 300), ]
daily$x <- round(as.numeric(filter(rnorm(nrow(daily)), 0.6, "recursive")), 2)
daily$y <- round(20 + daily$x + as.numeric(filter(rnorm(nrow(daily)), 0.7, "recursive")), 2)
daily$count <- rpois(nrow(daily), daily$y / 4)
write.csv(daily[sample(nrow(daily)), ], "data/daily.csv", row.names = FALSE)
errors_of <- function(args, table) record(c("fit", "daily.csv", args, "--time", "date"), coefficients = columns(
  estimate = table[, 1], std_error = table[, 2], p_value = table[, 4]))
one <- daily[daily$site == "b", ]
for (lag in c(0, 4, 30)) {
  vcov <- c("--subset", 'site == "b"', "--vcov", if (lag == 4) "nw" else paste0("nw:", lag))
  for (m in list(list(lm(y ~ x, one), "y ~ x"), list(lm(y ~ x, one, weights = count + 1), c("y ~ x", "--weights", "count + 1")),
                 list(glm(count ~ x, poisson, one), c("count ~ x", "--family", "poisson")))) {
    errors_of(c(m[[2]], vcov), coeftest(m[[1]], NeweyWest(m[[1]], lag, prewhite = FALSE, adjust = TRUE)))
  }
}
panel <- transform(daily, day = as.numeric(date))
errors_of(c("y ~ x", "--panel", "site", "--vcov", "nw:3"), fixest::coeftable(fixest::feols(y ~ x, panel, fixest::NW(3), panel.id = ~site + day)))
errors_of(c("diff(y) ~ lag(x, 2) + lag(diff(y))", "--panel", "site"), fixest::coeftable(fixest::feols(
  d(y) ~ l(x, 2) + I(l(y) - l(y, 2)), panel, "iid", panel.id = ~site + day, notes = FALSE)))
calendar <- with(daily, data.frame(y, sapply(c("year", "quarter", "month", "mday", "yday", "wday"), function(f) getExportedValue("data.table", f)(date))))
for (parts in list(c("year", "mday", "wday"), c("quarter", "yday"), "month")) {
  errors_of(paste("y ~", paste0(parts, "(date)", collapse = " + ")), coef(summary(lm(reformulate(parts, "y"), calendar))))
}
record(c("diagnostics", "daily.csv", "count ~ x", "--time", "date", "--subset", 'site == "b"'), tolerance = 1e-6, checks = with(
  list(fit = lm(count ~ x, one)), columns(p_value = c(resettest(fit)$p.value, bptest(fit)$p.value, dwtest(fit)$p.value))))

# Type 3 tests, with effects that sum to zero.
usual <- options(contrasts = c("contr.sum", "contr.poly"))
for (m in list(fitted_model("grid", "y ~ f * g"), fitted_model("grid", "y ~ a * f + flag", weights = "k"),
               fitted_model("grid", "y ~ f * g * flag", weights = "w"), fitted_model("grid", "y ~ 0 + f * g + a"),
               fitted_model("grid", "y ~ ordered(k) * g + poly(a, 2):g"), fitted_model("grid", "y ~ f/g + offset(a)"),
               fitted_model("grid", "y ~ 1"), fitted_model("ToothGrowth", "len ~ supp * factor(dose)", subset = "len > 6"),
               fitted_model("grid", "count ~ f * g + offset(log(n))", "poisson"), fitted_model("grid", "count ~ 0 + b * f", "quasipoisson"),
               fitted_model("grid", "flag ~ f * g + a", "binomial", weights = "k"), fitted_model("grid", "y ~ f * g", "gamma", "log"))) {
  record(c("anova", m$args, "--type", "3"), text = printed(Anova(m$fit, type = 3)))
}
m <- fitted_model("grid", "y ~ f * g + a * g", weights = "k")
test <- Anova(m$fit, type = 3, vcov. = vcovHC(m$fit, type = "HC3"))
record(c("anova", m$args, "--type", "3", "--vcov", "hc3"), anova = columns(term = rownames(test), statistic = test$F, p_value = test$`Pr(>F)`))
m <- fitted_model("grid", "count ~ f * g + b", "poisson")
test <- Anova(m$fit, type = 3, test.statistic = "Wald", vcov. = vcovCL(m$fit, ~n))
record(c("anova", m$args, "--type", "3", "--vcov", "cluster:n"), anova = columns(term = rownames(test), statistic = test$Chisq))
test <- Anova(lm(y ~ f * g + factor(k), m$data), type = 3)[c("f", "g", "f:g", "Residuals"), ]
record(c("anova", "grid.csv", "y ~ f * g | k", "--type", "3"), anova = columns(term = rownames(test), sum_sq = test$`Sum Sq`, p_value = test$`Pr(>F)`))
test <- Anova(glm(count ~ f * g + factor(k), poisson, m$data), type = 3)[c("f", "g", "f:g"), ]
record(c("anova", "grid.csv", "count ~ f * g | k", "--family", "poisson", "--type", "3"), tolerance = 1e-6, anova = columns(statistic = test$`LR Chisq`))
options(usual)

# One-sided t tests, a subset to describe, quantiles and asinh.
for (side in c("two.sided", "less", "greater")) {
  record(c("ttest", "sleep.csv", "extra ~ group", "--mu", "-0.123456789", "--alternative", side),
         text = printed(t.test(extra ~ group, sleep, mu = -0.123456789, alternative = side)))
  record(c("ttest", "sleep.csv", "extra ~ 1", "--mu", "1", "--alternative", side, "--level", "0.4"),
         text = printed(t.test(extra ~ 1, sleep, mu = 1, alternative = side, conf.level = 0.4)))
}
test <- t.test(y ~ g, grid, mu = -6, alternative = "greater", var.equal = TRUE)
record(c("ttest", "grid.csv", "y ~ g", "--mu", "-6", "--alternative", "greater", "--equal-variance"),
       ttest = columns(statistic = test$statistic, p_value = test$p.value, conf_low = test$conf.int[1], conf_high = NA))
record(c("describe", "airquality.csv", "-c", "Ozone", "--subset", "Solar.R > median(Solar.R, na.rm = TRUE)", "--subset", "Month != 6"),
       numeric = with(subset(airquality, Solar.R > median(Solar.R, na.rm = TRUE) & Month != 6),
                      columns(q1 = quantile(Ozone, 0.25, TRUE), sd = sd(Ozone, TRUE), missing = sum(is.na(Ozone)))))
for (right in c(
  "cut(a, quantile(a, c(0, .25, .5, .75, 1)), include.lowest = TRUE)", "cut(n, quantile(n, 0:4/4))", "cut(b, quantile(b), right = FALSE)",
  "cut(b, quantile(b, 0:17/17), include.lowest = TRUE)", "cut(gappy, c(-Inf, quantile(gappy, probs = 1:2/3, na.rm = TRUE), Inf))",
  "I(b > quantile(b, 0.9)) + pmin(a, quantile(a, 0.95))", "ns(a, knots = quantile(a, c(0.7, 0.2)))", "asinh(b) + asinh(n * 1e+06)"
)) coefficients_of("grid", paste("y ~", right))
coefficients_of("grid", "asinh(count) ~ cut(a, quantile(a, 0:3/3))", subset = "b < quantile(b, 0.8)")
close(answers)

labels <- c("b", "B", "a b", "a_b", "a-b", "ab", "aB", "Ab", "a1", "a10", "a2", "10", "9", "<5", ">5", "$1", "(x)", "é", "e", "E", "f", "Zürich",
            "Zug", "zz", "Øre", "ol", "pa", "5-9", "5+", "5.1", "#1", "a.b", "a/b", "Straße", "Strasse", "Strast", "Ω", "я")
writeLines(sort(labels), "collation.txt")
