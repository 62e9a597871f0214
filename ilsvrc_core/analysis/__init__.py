"""The types that all tasks share: results, outcome tables, error analysis and display tables."""
