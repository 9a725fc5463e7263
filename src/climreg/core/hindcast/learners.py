"""Which model a plan asks for."""

from functools import partial

from climreg.core import refit
from climreg.core.arrays import AnyArray, Booleans
from climreg.core.hindcast.count_model import CountPredictor
from climreg.core.hindcast.linear_model import LinearPredictor
from climreg.core.hindcast.modal_model import ModalPredictor
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import Learner, Training
from climreg.core.hindcast.shortlist import shortlisted
from climreg.core.progress import Progress
from climreg.core.selection.resampling import selector


def learner_for(plan: Plan, progress: Progress) -> Learner:
    """Give the function that learns a predictor. It reports to `progress`, and can be stopped."""

    def least_squares(block: refit.Block, trains: Booleans) -> dict[str, AnyArray]:
        progress.checkpoint()
        progress.cells_done += block.n_cells
        return refit.least_squares(block, trains)

    def on_modes(training: Training) -> ModalPredictor:
        progress.checkpoint()
        progress.cells_done += training.block.n_cells * (1 + len(plan.modes[training.fold].inner))
        return ModalPredictor(training, plan=plan)

    if plan.modes:
        return on_modes
    fit: refit.Fitter = least_squares
    if plan.settings is not None:
        fit = selector(plan.settings, progress)
    if plan.shortlist:
        fit = shortlisted(fit, n_fixed=plan.n_fixed, length=plan.shortlist)
    if plan.family is not None:
        choose = None if fit is least_squares else fit

        def learn(training: Training) -> CountPredictor:
            progress.checkpoint()
            return CountPredictor(training, choose=choose, plan=plan)

        return learn
    return partial(LinearPredictor, fit=fit, plan=plan)


def is_least_squares(plan: Plan) -> bool:
    """Tell whether the plan's predictions are a linear function of y, given the columns in use."""
    return plan.settings is None
