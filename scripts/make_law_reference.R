# Writes the values that tests/models/scored/test_against_r.py compares with. Run from the project's root:
#   Rscript scripts/make_law_reference.R
# Needs the packages evd, quantreg, ncdf4 and jsonlite, and the AHCCD file under ../shared/data/daily.
suppressMessages({
  library(evd)
  library(quantreg)
})

file <- ncdf4::nc_open("../shared/data/daily/ahccd_1950-2013.nc")
daily <- function(name) {
  values <- ncdf4::ncvar_get(file, name)
  if (nrow(values) < ncol(values)) t(values) else values
}
years <- 1950:2013
year <- rep(years, each = 365) # the calendar has no leap days
trend <- (years - mean(years)) / 10
yearly <- function(values, how) as.numeric(tapply(values, year, how))

table_of <- function(table) list(coef = unname(table[, 1]), stderr = unname(table[, 2]))
of_glm <- function(y, family) {
  start <- c(family$linkfun(mean(if (is.matrix(y)) y[, 1] / 365 else y, na.rm = TRUE)), 0)
  fit <- glm(y ~ trend, family, start = start, control = list(epsilon = 1e-15, maxit = 500))
  c(table_of(coef(summary(fit))), deviance = deviance(fit))
}
of_rq <- function(y, tau) {
  fit <- rq(y ~ trend, tau)
  c(table_of(coef(summary(fit, se = "nid"))), objective = fit$rho)
}
of_gev <- function(y) {
  known <- !is.na(y)
  fit <- fgev(y[known], nsloc = trend[known], control = list(reltol = 1e-14, ndeps = rep(1e-4, 4)))
  list(estimate = unname(fit$estimate), stderr = unname(fit$std.err), loglik = -fit$deviance / 2)
}

of_station <- function(heat, rain) {
  hot_days <- yearly(heat > 25, sum)
  total <- yearly(rain, sum)
  day <- (year + (rep(1:365, length(years)) - 1) / 365) / 10
  list(
    "poisson log" = of_glm(hot_days, poisson("log")),
    "poisson sqrt" = of_glm(hot_days, poisson("sqrt")),
    "poisson identity" = of_glm(hot_days, poisson("identity")),
    "binomial logit" = of_glm(cbind(hot_days, 365 - hot_days), binomial("logit")),
    "binomial probit" = of_glm(cbind(hot_days, 365 - hot_days), binomial("probit")),
    "binomial cloglog" = of_glm(cbind(hot_days, 365 - hot_days), binomial("cloglog")),
    "gamma log" = of_glm(total, Gamma("log")),
    "gamma inverse" = of_glm(total, Gamma("inverse")),
    "gamma identity" = of_glm(total, Gamma("identity")),
    event = of_glm(yearly(heat, max) > 29.05, binomial()),
    "quantile 0.5" = of_rq(yearly(heat, mean), 0.5),
    "quantile 0.75" = of_rq(yearly(heat, mean), 0.75),
    daily_objective = rq(heat ~ day, 0.9)$rho,
    "gev tasmax" = of_gev(yearly(heat, max)),
    "gev pr" = of_gev(yearly(rain, max))
  )
}

heat <- daily("tasmax")
rain <- daily("pr")
stations <- lapply(1:3, function(place) of_station(heat[, place], rain[, place]))
names(stations) <- c("Vancouver", "Kugluktuk", "Amos")
jsonlite::write_json(stations, "tests/reference/laws.json", digits = NA, auto_unbox = TRUE)
