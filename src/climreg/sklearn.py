"""`climreg.select` as a scikit-learn regressor. It needs the extra `climreg[sklearn]`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from climreg.core.arrays import Floats
from climreg.models.selection.call import select


class SelectionRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A linear model whose predictors are chosen by `climreg.select`, which describes the options.

    With `errors="serial"`, the rows are taken as consecutive times.

    Attributes
    ----------
    coef_, intercept_, support_
        The coefficients, and which features were chosen.
    selection_
        The whole `Selection`, whose terms are named x1, x2 and so on.
    """

    def __init__(
        self,
        method: str = "subset",
        *,
        criterion: str | None = None,
        max_terms: int | None = None,
        penalty: ArrayLike | None = None,
        l1_ratio: float = 0.5,
        folds: int = 5,
        rule: str | None = None,
        time_limit: float | None = None,
        errors: str = "classical",
    ) -> None:
        self.method = method
        self.criterion = criterion
        self.max_terms = max_terms
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.folds = folds
        self.rule = rule
        self.time_limit = time_limit
        self.errors = errors

    def fit(self, X: Any, y: ArrayLike) -> Self:  # noqa: N803
        """Choose among the columns of X."""
        x, y = validate_data(
            self, X, y, dtype=[np.float64, np.float32], y_numeric=True, ensure_min_samples=4
        )
        self.selection_ = select(y, x, screen=False, **self.get_params())
        coef = self.selection_.coef.to_numpy()
        self.intercept_, self.coef_ = float(coef[0]), coef[1:]
        self.support_ = self.selection_.selected.to_numpy()[1:]
        return self

    def predict(self, X: Any) -> Floats:  # noqa: N803
        """Give the model's value at each row."""
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False) @ self.coef_ + self.intercept_)
