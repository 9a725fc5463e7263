# Writes the values that tests/models/linear/test_changes.py compares with. Run from the project's root:
#   Rscript scripts/make_change_reference.R
# Needs the packages strucchange and jsonlite.
suppressMessages(library(strucchange))

nile <- data.frame(year = as.numeric(time(Nile)), flow = as.numeric(Nile))
nile$trend <- (nile$year - mean(range(nile$year))) / 10
bend <- function(year) pmax(nile$year - year, 0) / 10
jump <- function(year) as.numeric(nile$year >= year)
table_of <- function(fit) {
  table <- coef(summary(fit))
  list(coef = table[, 1], stderr = table[, 2], pvalue = table[, 4])
}

# Fieller's bounds are the two r at which the t test of a - r b = 0 just rejects.
fieller <- function(fit, top, bottom, constant = 0) {
  excess <- function(r) {
    weights <- top - r * bottom
    abs(constant + sum(weights * coef(fit))) / sqrt(drop(weights %*% vcov(fit) %*% weights)) -
      qt(0.975, df.residual(fit))
  }
  ratio <- (constant + sum(top * coef(fit))) / sum(bottom * coef(fit))
  root <- function(side) uniroot(excess, sort(ratio + c(0, side * 1e4)), tol = 1e-12)$root
  c(ratio, root(-1), root(1))
}

line <- lm(flow ~ trend, nile)
stopping <- lm(dist ~ speed, cars)
sup <- function(formula) {
  statistics <- Fstats(formula, data = nile, from = 10, to = 89)
  list(first_year = nile$year[statistics$breakpoint + 1], f = max(statistics$Fstats))
}

jsonlite::write_json(
  list(
    year = nile$year, flow = nile$flow, cars = as.list(cars),
    bend = table_of(lm(flow ~ trend + bend(1913), nile)),
    two_bends = table_of(lm(flow ~ trend + bend(1900) + bend(1940), nile)),
    bend_and_jump = table_of(lm(flow ~ trend + bend(1899) + jump(1899), nile)),
    jump = table_of(lm(flow ~ trend + jump(1899), nile)),
    later_slope = table_of(lm(flow ~ I(trend - bend(1913)) + bend(1913), nile)),
    best_jump = sup(flow ~ 1), best_break = sup(flow ~ trend),
    ratio = fieller(stopping, c(1, 0), c(0, 1)),
    crossing = mean(range(nile$year)) + 10 * fieller(line, c(-1, 0), c(0, 1), 700)
  ),
  "tests/reference/changes.json", digits = NA, auto_unbox = TRUE
)
