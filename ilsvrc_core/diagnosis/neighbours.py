"""The flexible rival for the order of rows: predictions that fit a nearby image instead."""

import numpy as np

from ilsvrc_core.diagnosis.parameters import GAIN_PER_DIGIT, RARE, USUAL
from ilsvrc_core.diagnosis.selector import Agreement, evidence_needed
from ilsvrc_core.support.arrays import Flags, Ints, renumber
from ilsvrc_core.support.wording import counted

# Batches, and the lags of a data loader, are this many images long or fewer.
_WINDOWS = (2, 8, 32, 128)


def steps_to_try(image_count: int) -> Ints:
    """Return the steps along a list of this length at which to look: 1, -1, 2, -2 and so on."""
    farthest = min(_WINDOWS[-1], max(image_count // 4, 1))
    return np.outer(np.arange(1, farthest + 1), [1, -1]).ravel()


def find_misplacement(
    nearby: Flags, elsewhere: Flags, unit: Ints, right_count: int, steps: Ints
) -> str:
    """Return a phrase on where wrong predictions fit instead, such as "3 places later", or "".

    `nearby` is (wrong predictions, steps): whether each fits the image that is `steps` away from
    its own. `elsewhere` is the same around other images, as a control, and may have more rows.
    Predictions of one `unit` are one trial. `right_count` is the number that fit their own image.
    """
    unit, best = renumber(unit), int(nearby.sum(axis=0).argmax())

    def surplus(columns: slice, cost: float) -> float:
        """Return the evidence, beyond what `cost` needs, that the predictions fit these steps."""
        fits = nearby[:, columns].any(axis=1)
        chance = (elsewhere[:, columns].any(axis=1).sum() + 1) / (len(elsewhere) + 1)
        matters = fits.sum() - chance * len(nearby) > RARE * GAIN_PER_DIGIT * right_count
        agreement = Agreement.of_rows(fits & matters, unit, int(unit.max()) + 1, chance)
        return agreement.over_chance - evidence_needed(cost)

    step = f"{counted(abs(steps[best]), 'place')} {'later' if steps[best] > 0 else 'earlier'}"
    surpluses = {f"up to {each} places away": surplus(slice(2 * each), USUAL) for each in _WINDOWS}
    surpluses[step] = surplus(slice(best, best + 1), RARE)
    phrase = max(surpluses, key=surpluses.__getitem__)
    return phrase if surpluses[phrase] >= 0 else ""
