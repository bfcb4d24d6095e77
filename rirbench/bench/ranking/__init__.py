"""The numbers of a leaderboard: values, intervals, paired tests and shared ranks."""
