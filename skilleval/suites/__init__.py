"""Reading cases in every dialect."""
