"""The views of a file that share its tab."""
