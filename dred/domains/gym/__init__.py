"""Any Gymnasium environment, whose levels are rows of parameters or reset seeds."""
