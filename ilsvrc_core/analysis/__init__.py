"""From a score to its causes: failures, other metrics, comparison, review and look-alikes."""
