"""The methods of the thesis and the survey, for comparison with the default model."""
