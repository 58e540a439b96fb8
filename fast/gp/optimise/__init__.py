"""Fitting the hyperparameters: starts and bounds, L-BFGS and Newton's method."""
