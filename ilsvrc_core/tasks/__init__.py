"""The kinds of problem: a folder for each family of tasks. `benchmarks.py` offers them."""
