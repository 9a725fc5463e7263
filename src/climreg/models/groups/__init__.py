"""Any verb for every season or month. Each group is that verb's own result, whatever its family.

`data.py` makes a group's data, and `joining.py` stacks the results along a dimension.
"""
