"""The scores of a forecast that was made elsewhere."""
