"""Size limits for inputs. Larger inputs are rejected before they fill the memory."""

from typing import NamedTuple

from ilsvrc_core.support.errors import LimitError


class Limit(NamedTuple):
    """A maximum amount, and its description for error messages."""

    most: int
    wording: str

    def enforce(self, amount: float, source: object) -> None:
        """Raise a LimitError that names the input file `source` if `amount` exceeds the limit."""
        if amount > self.most:
            raise LimitError(f"{source} exceeds the limit of {self.wording}.")


ROWS = Limit(100_000_000, "100 million rows")
TEXT_BYTES = Limit(8 << 30, "8 GB of text")
ARRAY_BYTES = Limit(8 << 30, "8 GB of arrays")
LINE_BYTES = Limit(1 << 20, "1 MB per line")
PIXELS = Limit(100_000_000, "100 megapixels per image")
XML_BYTES = Limit(16 << 20, "16 MB per XML file")
MEMBERS = Limit(10_000_000, "10 million archive members")
WHOLE_FILE_BYTES = Limit(1 << 30, "1 GB for a file that must be loaded at once")
