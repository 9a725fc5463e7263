# Writes the values that tests/models/linear/test_against_r.py compares with. Run from the project's root:
#   Rscript scripts/make_r_reference.R
# Needs the packages car, lmtest, sandwich, nlme and jsonlite.
suppressMessages({ library(car); library(lmtest); library(sandwich); library(nlme) })

air <- airquality
air$day <- seq_len(nrow(air))
air$spell <- ifelse(air$Month <= 6, "early", ifelse(air$Month == 7, "mid", "late"))
new <- data.frame(Wind = c(8, 25), Temp = c(80, 60), Solar.R = c(200, 100))

coefficients_of <- function(table) list(coef = table[, 1], stderr = table[, 2], pvalue = table[, 4])
f_of <- function(table) list(fvalue = table$F[2], pvalue = table$`Pr(>F)`[2])
test_of <- function(test) c(test$statistic, test$p.value)
anova_of <- function(table) {
  list(sum_sq = table$`Sum Sq`, df_num = table$Df, fvalue = table$`F value`, pvalue = table$`Pr(>F)`)
}

describe <- function(fit, weight = 1) {
  list(
    coefficients = coefficients_of(coef(summary(fit))),
    r2 = c(summary(fit)$r.squared, summary(fit)$adj.r.squared),
    loglik = as.numeric(logLik(fit)),
    overall_f = summary(fit)$fstatistic[1],
    sequential = anova_of(anova(fit)),
    marginal = anova_of(Anova(fit)),
    hc3 = coefficients_of(coeftest(fit, vcovHC(fit, "HC3"))),
    hac = coefficients_of(coeftest(fit, NeweyWest(fit, 4, prewhite = FALSE, adjust = FALSE))),
    leverage = hatvalues(fit), studentised = rstudent(fit), cooks_distance = cooks.distance(fit)
  )
}

plain <- lm(Ozone ~ Wind + Temp + Solar.R, air)
weighted <- lm(Ozone ~ Wind + Temp + Solar.R, air, weights = Day)
rich <- lm(log(Ozone) ~ poly(Wind, 2, raw = TRUE) + sqrt(Solar.R) + Temp * spell, air)
complete <- na.omit(air)
constraints <- c("Wind + 2 * Temp = 0.5", "Solar.R = 0.05")
gls_fit <- gls(Ozone ~ Wind + Temp + Solar.R, complete, corAR1(form = ~day))
correlation_of <- function(test) c(test$estimate, test$p.value, test$conf.int)
kendall <- cor.test(air$day, air$Wind, method = "kendall", exact = FALSE, continuity = TRUE)

values <- list(
  source = paste(
    "New York air quality, May to September 1973 (New York State Department of Conservation and",
    "the National Weather Service), from R's datasets package. Made by", R.version.string
  ),
  data = air, new = new,
  plain = describe(plain), weighted = describe(weighted), rich = describe(rich),
  hypothesis = f_of(linearHypothesis(plain, constraints)),
  hypothesis_hc3 = f_of(linearHypothesis(plain, constraints, white.adjust = "hc3")),
  nested = f_of(anova(lm(Ozone ~ Wind, complete), plain)),
  ellipse = confidenceEllipse(plain, 2:3, levels = 0.9, draw = FALSE, segments = 12),
  bonferroni = confint(plain, level = 1 - 0.05 / 4),
  standardised = coef(lm(scale(Ozone) ~ scale(Wind) + scale(Temp) + scale(Solar.R), complete))[-1],
  mean = predict(plain, new, interval = "confidence", level = 0.9),
  observation = predict(plain, new, interval = "prediction", level = 0.9),
  weighted_observation = predict(weighted, new, interval = "prediction", weights = 10),
  durbin_watson = test_of(dwtest(plain, exact = FALSE)),
  ljung_box = test_of(Box.test(residuals(plain), 10, "Ljung-Box")),
  breusch_pagan = test_of(bptest(plain)),
  reset = test_of(resettest(plain)),
  outlier = with(outlierTest(plain), c(abs(rstudent[1]), bonf.p[1])),
  vif = vif(plain),
  condition_number = kappa(scale(model.matrix(plain)[, -1]), exact = TRUE),
  gls = c(
    coefficients_of(summary(gls_fit)$tTable),
    rho = unname(coef(gls_fit$modelStruct$corStruct, unconstrained = FALSE)),
    sigma2 = gls_fit$sigma^2,
    joint = anova(gls_fit, Terms = 2:3)$`F-value`
  ),
  pearson = correlation_of(cor.test(air$Ozone, air$Solar.R)),
  spearman = correlation_of(cor.test(air$Ozone, air$Solar.R, method = "spearman", exact = FALSE)),
  kendall = test_of(kendall)
)
jsonlite::write_json(values, "tests/reference/r.json", digits = NA, na = "null", auto_unbox = TRUE, dataframe = "columns")
