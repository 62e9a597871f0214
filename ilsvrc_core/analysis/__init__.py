"""What every task speaks in: findings, results, their ledger, scenes, and tables for display."""
