"""Rules that label dialogue from its laughter."""
