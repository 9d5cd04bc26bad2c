"""Statistics, plots, reports and export."""
