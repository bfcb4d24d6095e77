"""Estimating responses with a true level and decay, and forecasting how right they are."""
