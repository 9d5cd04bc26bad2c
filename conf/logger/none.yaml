# Metrics go to the run folder alone.
