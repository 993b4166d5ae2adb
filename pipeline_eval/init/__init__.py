"""`pipeline-eval init`: a first gate file, proposed from the data."""
