"""The training and pretraining loops."""
