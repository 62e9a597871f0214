"""Changes of the headline metric in words."""

from typing import NamedTuple

from ilsvrc_core.support.wording import uncapitalised, when


class MetricWording(NamedTuple):
    """The metric in which gains are measured. A positive gain is better, even for an error rate."""

    title: str
    pattern: str
    is_error: bool

    def number(self, change: float, sign: str = "") -> str:
        """Return a change without its unit. `sign` is "+" to show that of a positive one."""
        if self.pattern.endswith("%"):
            return f"{100 * change:{sign}.2f}"
        return format(change, sign + self.pattern)

    def amount(self, change: float) -> str:
        """Return a change such as "0.060" or, for a percentage, "1.20 points"."""
        return self.number(change) + when(self.pattern.endswith("%"), " points")

    def figure(self, gain: float) -> tuple[str, str]:
        """Return how a gain moves the metric, and the unit, such as ("+0.060", "AP")."""
        unit = "points" if self.pattern.endswith("%") else self.title
        return self.number(-gain if self.is_error else gain, "+"), unit

    def moved(self, gain: float) -> str:
        """Return a sentence without its full stop, such as "AP fell by 0.120"."""
        verb = "rose" if (gain > 0) != self.is_error else "fell"
        return f"{self.title} {verb} by {self.amount(abs(gain))}"

    def would_move(self, gain: float) -> str:
        """Return a clause such as "top-1 error would fall by 1.20 points"."""
        return (
            f"{self.in_sentence} would {'fall' if self.is_error else 'rise'} by {self.amount(gain)}"
        )

    @property
    def in_sentence(self) -> str:
        """The title as it is written inside a sentence."""
        return uncapitalised(self.title)
