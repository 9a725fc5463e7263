"""The literature that the methods paragraphs cite."""

# Each work, under the words that cite it, in the order of a list of references.
_WORKS = {
    "Akaike 1974": (
        "Akaike, H. (1974). A new look at the statistical model identification. IEEE Transactions "
        "on Automatic Control, 19, 716-723."
    ),
    "Allen 1974": (
        "Allen, D. M. (1974). The relationship between variable selection and data augmentation "
        "and a method for prediction. Technometrics, 16, 125-127."
    ),
    "Allen and Tett 1999": (
        "Allen, M. R., and Tett, S. F. B. (1999). Checking for model consistency in optimal "
        "fingerprinting. Climate Dynamics, 15, 419-434."
    ),
    "Barnett and Preisendorfer 1987": (
        "Barnett, T. P., and Preisendorfer, R. (1987). Origins and levels of monthly and seasonal "
        "forecast skill for United States surface air temperatures determined by canonical "
        "correlation analysis. Monthly Weather Review, 115, 1825-1850."
    ),
    "Benjamini and Hochberg 1995": (
        "Benjamini, Y., and Hochberg, Y. (1995). Controlling the false discovery rate: a "
        "practical and powerful approach to multiple testing. Journal of the Royal Statistical "
        "Society B, 57, 289-300."
    ),
    "Breusch and Pagan 1979": (
        "Breusch, T. S., and Pagan, A. R. (1979). A simple test for heteroscedasticity and random "
        "coefficient variation. Econometrica, 47, 1287-1294."
    ),
    "Coles 2001": (
        "Coles, S. (2001). An Introduction to Statistical Modeling of Extreme Values. Springer."
    ),
    "Cook 1977": (
        "Cook, R. D. (1977). Detection of influential observation in linear regression. "
        "Technometrics, 19, 15-18."
    ),
    "Davies 1987": (
        "Davies, R. B. (1987). Hypothesis testing when a nuisance parameter is present only under "
        "the alternative. Biometrika, 74, 33-43."
    ),
    "Durbin and Watson 1950": (
        "Durbin, J., and Watson, G. S. (1950). Testing for serial correlation in least squares "
        "regression: I. Biometrika, 37, 409-428."
    ),
    "Epstein 1969": (
        "Epstein, E. S. (1969). A scoring system for probability forecasts of ranked categories. "
        "Journal of Applied Meteorology, 8, 985-987."
    ),
    "Fisher 1921": (
        "Fisher, R. A. (1921). On the 'probable error' of a coefficient of correlation deduced "
        "from a small sample. Metron, 1, 3-32."
    ),
    "Golub et al. 1979": (
        "Golub, G. H., Heath, M., and Wahba, G. (1979). Generalized cross-validation as a method "
        "for choosing a good ridge parameter. Technometrics, 21, 215-223."
    ),
    "Hall and Sheather 1988": (
        "Hall, P., and Sheather, S. J. (1988). On the distribution of a studentized quantile. "
        "Journal of the Royal Statistical Society B, 50, 381-391."
    ),
    "Hannachi et al. 2007": (
        "Hannachi, A., Jolliffe, I. T., and Stephenson, D. B. (2007). Empirical orthogonal "
        "functions and related techniques in atmospheric science: a review. International Journal "
        "of Climatology, 27, 1119-1152."
    ),
    "Hirsch et al. 1982": (
        "Hirsch, R. M., Slack, J. R., and Smith, R. A. (1982). Techniques of trend analysis for "
        "monthly water quality data. Water Resources Research, 18, 107-121."
    ),
    "Hoerl and Kennard 1970": (
        "Hoerl, A. E., and Kennard, R. W. (1970). Ridge regression: biased estimation for "
        "nonorthogonal problems. Technometrics, 12, 55-67."
    ),
    "Hunter 1976": (
        "Hunter, D. (1976). An upper bound for the probability of a union. Journal of Applied "
        "Probability, 13, 597-603."
    ),
    "Hurvich and Tsai 1989": (
        "Hurvich, C. M., and Tsai, C.-L. (1989). Regression and time series model selection in "
        "small samples. Biometrika, 76, 297-307."
    ),
    "Jarque and Bera 1987": (
        "Jarque, C. M., and Bera, A. K. (1987). A test for normality of observations and "
        "regression residuals. International Statistical Review, 55, 163-172."
    ),
    "Koenker and Bassett 1978": (
        "Koenker, R., and Bassett, G. (1978). Regression quantiles. Econometrica, 46, 33-50."
    ),
    "Ljung and Box 1978": (
        "Ljung, G. M., and Box, G. E. P. (1978). On a measure of lack of fit in time series "
        "models. Biometrika, 65, 297-303."
    ),
    "MacKinnon and White 1985": (
        "MacKinnon, J. G., and White, H. (1985). Some heteroskedasticity-consistent covariance "
        "matrix estimators with improved finite sample properties. Journal of Econometrics, 29, "
        "305-325."
    ),
    "Mallows 1973": ("Mallows, C. L. (1973). Some comments on Cp. Technometrics, 15, 661-675."),
    "Mann 1945": (
        "Mann, H. B. (1945). Nonparametric tests against trend. Econometrica, 13, 245-259."
    ),
    "Murphy 1988": (
        "Murphy, A. H. (1988). Skill scores based on the mean square error and their "
        "relationships to the correlation coefficient. Monthly Weather Review, 116, 2417-2424."
    ),
    "Nelder and Wedderburn 1972": (
        "Nelder, J. A., and Wedderburn, R. W. M. (1972). Generalized linear models. Journal of "
        "the Royal Statistical Society A, 135, 370-384."
    ),
    "Newey and West 1987": (
        "Newey, W. K., and West, K. D. (1987). A simple, positive semi-definite, "
        "heteroskedasticity and autocorrelation consistent covariance matrix. Econometrica, 55, "
        "703-708."
    ),
    "North et al. 1982": (
        "North, G. R., Bell, T. L., Cahalan, R. F., and Moeng, F. J. (1982). Sampling errors in "
        "the estimation of empirical orthogonal functions. Monthly Weather Review, 110, 699-706."
    ),
    "Patterson and Thompson 1971": (
        "Patterson, H. D., and Thompson, R. (1971). Recovery of inter-block information when "
        "block sizes are unequal. Biometrika, 58, 545-554."
    ),
    "Philip et al. 2020": (
        "Philip, S., et al. (2020). A protocol for probabilistic extreme event attribution "
        "analyses. Advances in Statistical Climatology, Meteorology and Oceanography, 6, 177-203."
    ),
    "Ramsey 1969": (
        "Ramsey, J. B. (1969). Tests for specification errors in classical linear least-squares "
        "regression analysis. Journal of the Royal Statistical Society B, 31, 350-371."
    ),
    "Santer et al. 2000": (
        "Santer, B. D., et al. (2000). Statistical significance of trends and trend differences "
        "in layer-average atmospheric temperature time series. Journal of Geophysical Research, "
        "105, 7337-7356."
    ),
    "Schwarz 1978": (
        "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics, 6, 461-464."
    ),
    "Sen 1968": (
        "Sen, P. K. (1968). Estimates of the regression coefficient based on Kendall's tau. "
        "Journal of the American Statistical Association, 63, 1379-1389."
    ),
    "Spearman 1904": (
        "Spearman, C. (1904). The proof and measurement of association between two things. "
        "American Journal of Psychology, 15, 72-101."
    ),
    "Tibshirani 1996": (
        "Tibshirani, R. (1996). Regression shrinkage and selection via the lasso. Journal of the "
        "Royal Statistical Society B, 58, 267-288."
    ),
    "Wedderburn 1974": (
        "Wedderburn, R. W. M. (1974). Quasi-likelihood functions, generalized linear models, and "
        "the Gauss-Newton method. Biometrika, 61, 439-447."
    ),
    "Welch 1947": (
        "Welch, B. L. (1947). The generalization of 'Student's' problem when several different "
        "population variances are involved. Biometrika, 34, 28-35."
    ),
    "Wilks 2016": (
        "Wilks, D. S. (2016). 'The stippling shows statistically significant grid points': how "
        "research results are routinely overstated and overinterpreted, and what to do about it. "
        "Bulletin of the American Meteorological Society, 97, 2263-2273."
    ),
    "Zou and Hastie 2005": (
        "Zou, H., and Hastie, T. (2005). Regularization and variable selection via the elastic "
        "net. Journal of the Royal Statistical Society B, 67, 301-320."
    ),
}


def cite(*works: str) -> str:
    """Write "(Sen 1968; Mann 1945)". A work that is not listed here raises a KeyError."""
    for work in works:
        if work not in _WORKS:
            raise KeyError(work)
    return f"({'; '.join(works)})"


def cited_in(paragraph: str) -> list[str]:
    """List the references of the works that a paragraph cites."""
    return [reference for work, reference in _WORKS.items() if work in paragraph]
