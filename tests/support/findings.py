from ilsvrc_core.workflows.comparison import Comparison
from ilsvrc_core.workflows.run_summary import RunSummary


def codes(evaluation, severity="error"):
    return {finding.code for finding in evaluation.findings if finding.severity == severity}


def finding(evaluation, code):
    (found,) = [each for each in evaluation.findings if each.code == code]
    return found


def lines_of(evaluation, code):
    return finding(evaluation, code).lines.tolist()


def compared(evaluations, seed=0):
    return Comparison([RunSummary.of(each, seed) for each in evaluations])


def decided(evaluation):
    """Return the choice and the basis of each decision about how the predictions were read."""
    return {each.what: (each.choice, each.basis) for each in evaluation.interpretation}
