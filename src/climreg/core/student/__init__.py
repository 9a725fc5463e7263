"""P-values from Student's t."""

from climreg.core.student.table import row_pvalues
from climreg.core.student.tail import t_pvalue

__all__ = ["row_pvalues", "t_pvalue"]
