"""Language models: loading, sampling and tuning them, in one process or several."""
