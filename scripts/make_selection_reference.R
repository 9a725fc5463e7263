# Writes the values that tests/models/selection/test_selection_references.py compares with. Run from the project's root:
#   Rscript scripts/make_selection_reference.R
# Needs the packages glmnet and jsonlite.
suppressMessages(library(glmnet))

cars <- mtcars
cars$carb <- ifelse(cars$carb <= 2, "few", ifelse(cars$carb <= 4, "some", "many"))
sets <- list(
  mpg = cars,
  Fertility = swiss,
  Ozone = transform(na.omit(airquality), Month = month.abb[Month])[1:5],
  rating = attitude
)
names(sets$Ozone)[5] <- "spell"

stepped <- function(data, name, method, k) {
  full <- reformulate(setdiff(names(data), name), name)
  start <- lm(if (method == "backward") full else reformulate("1", name), data)
  direction <- if (method == "stepwise") "both" else method
  fit <- step(start, list(lower = ~1, upper = full), direction = direction, k = k, trace = 0)
  list(terms = I(attr(terms(fit), "term.labels")), scores = I(fit$anova$AIC), fitted = unname(fitted(fit)))
}
steps <- list()
for (name in names(sets)) for (method in c("forward", "backward", "stepwise")) {
  steps[[name]][[method]] <- list(
    aic = stepped(sets[[name]], name, method, 2),
    bic = stepped(sets[[name]], name, method, log(nrow(sets[[name]])))
  )
}

# glmnet scales y to unit variance inside its ridge term, so y is given that variance here.
y <- mtcars$mpg / sqrt(mean((mtcars$mpg - mean(mtcars$mpg))^2))
penalties <- c(0.5, 0.1, 0.02, 0.004)
shrunk <- function(alpha) {
  fit <- glmnet(as.matrix(mtcars[-1]), y, alpha = alpha, lambda = penalties, thresh = 1e-22, maxit = 1e8)
  unname(t(as.matrix(coef(fit))))
}

values <- list(
  source = paste("mtcars, swiss, airquality and attitude, from R's datasets package. Made by", R.version.string),
  sets = lapply(sets, as.list), steps = steps,
  glmnet = list(
    y = y, x = as.list(mtcars[-1]), penalties = penalties,
    lasso = shrunk(1), "elastic-net" = shrunk(0.5), ridge = shrunk(0)
  )
)
jsonlite::write_json(values, "tests/reference/selection.json", digits = NA, auto_unbox = TRUE)
