"""The parameters by which diagnosis decides, each with its reason.

Evidence is measured in nats, as -log p. A cost is measured in decimal digits: a hypothesis that
is one of 100 equally likely choices costs 2.
"""

import math

# Evidence

LIKELY = math.log(1e3)
"""The evidence, beyond its cost, that a hypothesis needs to overrule the file as written."""
CLEAR_LEAD = math.log(10)
"""The lead over other hypotheses that makes a choice unambiguous: odds of 10 to 1."""
CONVINCING = math.log(1e6)
"""The evidence that a pattern along the image list needs. It is high because the test assumes that
neighbouring images are independent, and in real lists they are often alike."""
FOLDS = 4
"""A fitted hypothesis is tested on each quarter of the images, after a fit on the other three."""

# Costs

USUAL = 1.0
"""The cost of a convention that well-known tools write. About ten are tried for each aspect."""
RARE = 2.5
"""The cost of a choice among some hundreds, such as an order of columns or a fitted input size."""
GAIN_PER_DIGIT = 0.01
"""The share of agreement that each digit of cost must gain. In a large file, even the slight bias
that every model has is significant."""
GAIN_PER_DIGIT_WITHOUT_GT = 0.05
"""The same without ground truth, where a valid model may differ from the validation statistics."""

# Effects

MOSTLY = 0.5
"""The agreement at which a few images are enough, since luck rarely gets most of them right."""
LEAST_SKILL = 0.2
"""The share of the way from chance to perfect that must be ruled out to say "at chance"."""
STRAY_SHARE = 0.2
"""The share of invalid rows up to which they count as strays. Above it, the reading is invalid."""
TRACE_SHARE = 0.05
"""The share of invalid rows that a right reading may leave. The organisers' own demo has 3%."""
MARGIN = 0.1
"""The relative difference in a length or an agreement that an ordinary model's bias can cause."""
OVERHANG = 0.2
"""How far an unclipped box may extend past its image, as a share of the image's side."""
BULK = 0.8
"""The quantile that stands for the largest of some values, so that outliers do not count."""
SCORE_TOLERANCE = 0.005
"""The difference in score below which two readings of a file count as the same."""
COLLAPSE = 4
"""How many times worse than the rest a part of the list must be. Hard parts are less extreme."""
CLOSE_FIT = 0.85
"""The IoU that a box hardly reaches by luck, even with an object of about its size."""
LUCKY_HIT = 0.02
"""The agreement that a box gets by luck, where a sample has too few other images to measure it."""
WIDEST_ERROR = 0.02
"""The relative error of a fitted size beyond which even a round size may be the wrong one."""
ADVANTAGE = 1.5
"""How many times one rate must exceed another to matter, such as a class's hits under a mapping."""
PIXEL_PRECISION = 0.003
"""The relative error of any size that is told from boxes, since tools disagree by one pixel."""

# Samples

FEW_ROWS = 20
"""The number of rows or images below which a pattern in them may be made of strays."""
POOL_ROWS = 40_000
"""The rows that are drawn from a large file, so that diagnosis takes the same time for any size."""
SAMPLE_ROWS = 2000
"""The rows on which hypotheses are tested. They show a gain of about 1% in agreement."""
SHORTLIST_ROWS = 120
"""The rows on which hundreds of hypotheses are first ranked. Only large gains matter there."""
FINALISTS = 8
"""How many of those hypotheses go on to the full test."""
UNLISTED_VIDEO_FRAMES = 300
"""The frames that count as one video if there is no list of videos: ten seconds of them."""
CLIP_FRAMES = 10
"""The consecutive frames that count as one trial, where the position of boxes is tested."""
