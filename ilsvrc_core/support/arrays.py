"""Type aliases for NumPy arrays, and array helpers shared by the core."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

NONE = -1
"""The value for "no index" in integer arrays."""

LARGEST_EXACT = 2**53
"""Above this, a float64 cannot represent every integer. Larger ids are kept as text."""

_CACHED_ROWS = 1 << 15


def first_of_runs(keys: Array) -> Flags:
    """Flag the first element of each run of equal values."""
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    return first


def is_alone(keys: Array) -> Flags:
    """Flag the elements that differ from both of their neighbours."""
    alone = first_of_runs(keys)
    alone[:-1] &= alone[1:].copy()
    return alone


def is_whole_from(values: Array, lowest: int) -> Flags:
    """Flag the whole numbers from `lowest` that fit an int32."""
    return (values >= lowest) & (values < 2**31) & (values == np.floor(values))


def is_among(values: Array, few: Array) -> Flags:
    """Return `np.isin(values, few)` without sorting the large array `values`."""
    if not len(few):
        return np.zeros(len(values), bool)
    few = np.sort(few)
    return few.take(np.searchsorted(few, values), mode="clip") == values


def looked_up(table: Array, positions: Ints) -> Array:
    """Return `table[positions]` in fast chunks, without making an int64 copy of `positions`."""
    values = np.empty(len(positions), table.dtype)
    for start in range(0, len(positions), _CACHED_ROWS):
        part = slice(start, start + _CACHED_ROWS)
        table.take(positions[part], out=values[part], mode="wrap")
    return values


def starts_of(counts: Ints) -> Ints:
    """Return the offset of each group, if groups with `counts` members are stored end to end."""
    return np.cumsum(counts) - counts


def expand_ranges(starts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Concatenate the integer ranges from `start` to `start + count - 1`.

    Returns each element's range index and its value. Starts [5, 9] with counts [2, 1] give [0, 0,
    1] and [5, 6, 9].
    """
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (starts - starts_of(counts))[owner]


def batches_by_size(sizes: Ints, about: int) -> list[slice]:
    """Split items with these `sizes` into slices that exceed `about` by at most one item."""
    starts = np.flatnonzero(first_of_runs(starts_of(sizes) // about)).tolist()
    return [slice(start, end) for start, end in pairwise([*starts, len(sizes)])]


def renumber(keys: Array) -> Ints:
    """Return each key's rank among the sorted distinct keys: [7, 3, 7] gives [1, 0, 1]."""
    # Small keys fit a table, which needs no sort.
    if keys.dtype.kind == "i" and len(keys) and keys.min() >= 0 and keys.max() < 4 * len(keys):
        used = np.zeros(int(keys.max()) + 1, bool)
        used[keys] = True
        return (np.cumsum(used, dtype=np.int32) - 1)[keys]
    if keys.dtype.kind != "i":
        return np.searchsorted(np.unique(keys), keys)
    order, ranks = stable_order(keys), np.empty(len(keys), np.intp)
    ranks[order] = np.cumsum(first_of_runs(keys[order])) - 1
    return ranks


def stable_order(keys: Ints) -> Ints:
    """Return a stable argsort, several times faster than NumPy for keys of up to about 40 bits."""
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(len(keys))
    bits = len(keys).bit_length()
    if keys.dtype.kind == "f" or (
        max(int(keys.max(initial=0)), -int(keys.min(initial=0))) >= 1 << 63 - bits
    ):
        return np.argsort(keys, kind="stable")
    # Sorting values is much faster than sorting positions, so each key carries its position.
    packed = keys.astype(np.int64) << bits | np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def best_of_groups(group: Ints, merit: Array) -> Ints:
    """Return the row with the highest `merit` in each group, by group id. The first wins a tie."""
    order = stable_order(group)
    merit, starts = merit[order], np.flatnonzero(first_of_runs(group[order]))
    best = np.repeat(np.fmax.reduceat(merit, starts), np.diff(starts, append=len(order)))
    among_best = order[(merit == best) | np.isnan(best)]
    return among_best[first_of_runs(group[among_best])]


def ratio(part: Array | float, whole: Array | float) -> Floats:
    """Return `part / whole`, with NaN where `whole` is 0."""
    shape = np.broadcast_shapes(np.shape(part), np.shape(whole))
    return np.divide(part, whole, out=np.full(shape, np.nan), where=whole != 0)


def in_any(flags: Flags) -> Flags:
    """Return whether each row of a boolean matrix has any true value."""
    return np.asarray(flags.any(axis=1))


def share(flags: Array) -> float:
    """Return the fraction of true values, or 0 for an empty array."""
    return int(np.count_nonzero(flags)) / max(flags.size, 1)


def maybe_repeated(keys: Ints) -> Ints:
    """Return the indices of all keys that occur more than once, and possibly of a few others."""
    ordered = np.sort(keys)
    doubles = ordered[~first_of_runs(ordered)]
    if not len(doubles):
        return np.empty(0, np.intp)
    # A table of low bits finds them far faster than a search would.
    mask = keys.dtype.type((1 << 22) - 1)
    suspect = np.zeros(1 << 22, bool)
    suspect[doubles & mask] = True
    low_bits = np.bitwise_and(keys, mask, out=ordered)
    # NumPy 2.0's `take` refuses uint64. The values are small, so they read the same as signed.
    return np.flatnonzero(looked_up(suspect, low_bits.view(f"i{low_bits.itemsize}")))


def is_repeat(keys: Array) -> Flags:
    """Flag each integer key that already occurred earlier in the array."""
    repeat, rows = np.zeros(len(keys), bool), maybe_repeated(keys)
    rows = rows[stable_order(keys[rows])]
    repeat[rows[~first_of_runs(keys[rows])]] = True
    return repeat


def digests(columns: list[Array]) -> Array:
    """Return a 64-bit hash of each row of numeric columns."""
    mixed = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        mixed ^= column.astype(np.float64, copy=False).view(np.uint64)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ mixed >> np.uint64(32)


def without_binary_noise(sums: Array) -> Array:
    """Round values below 1e5 to ten decimals, which removes only the rounding error of sums."""
    with np.errstate(all="ignore"):
        return np.where(np.abs(sums) < 1e5, sums.round(10), sums)


def positions_among(listed: Ints, values: Array) -> Ints:
    """Return the index of each value (any shape) in the distinct ids `listed`, or NONE."""
    first, count = int(listed[0]), len(listed)
    is_consecutive = listed[-1] - first == count - 1 and (np.diff(listed) == 1).all()
    # Nearly every large file has consecutive int32 ids, which need no search.
    if is_consecutive and values.dtype == np.int32 and abs(first) < 2**30:
        positions = values - np.int32(first)
        # Read as unsigned, a negative position is too large as well.
        if positions.view(np.uint32).max(initial=0) >= count:
            positions[positions.view(np.uint32) >= count] = NONE
        return positions
    if is_consecutive:
        is_listed = (values >= first) & (values < first + count) & (values == np.floor(values))
        return np.where(is_listed, values - first, NONE).astype(np.int32)
    order = np.argsort(listed)
    lowest, highest = int(listed[order[0]]), int(listed[order[-1]])
    # Ids with a few gaps, such as COCO's classes, fit a table.
    if values.dtype == np.int32 and lowest >= 0 and highest < values.size:
        table = np.full(highest + 3, NONE, np.int32)
        table[listed + 1] = np.arange(count)
        return looked_up(table, values.clip(-1, highest + 1).ravel() + 1).reshape(values.shape)
    nearest = order[np.minimum(np.searchsorted(listed[order], values), count - 1)]
    return np.where(listed[nearest] == values, nearest, NONE).astype(np.int32)


def take_or(values: Array, positions: Ints, missing: float) -> Array:
    """Return `values[positions]`, with `missing` wherever a position is NONE."""
    dtype = np.result_type(values, missing)
    # NONE is -1, which picks the appended value.
    table = np.append(values, np.array(missing, dtype))
    is_long = np.ndim(positions) == 1 and len(positions) > _CACHED_ROWS
    return looked_up(table, positions) if is_long else table[positions]


def inverse_of(positions: Ints, count: int) -> Ints:
    """Return where each of 0 to `count` - 1 occurs in `positions`, or NONE if it does not."""
    # NONE is -1, which lands in an extra place.
    inverse = np.full(count + 1, NONE, np.int32)
    for start in range(0, len(positions), _CACHED_ROWS):
        part = positions[start : start + _CACHED_ROWS]
        inverse[part] = np.arange(start, start + len(part), dtype=np.int32)
    return inverse[:count]


class RunningCount:
    """Counts the true values before any position in `flags`, as `np.cumsum` would.

    The flags are packed into 64-bit words, which fit the CPU's cache even for millions of rows.
    """

    def __init__(self, flags: Flags) -> None:
        self._words = np.zeros(len(flags) // 64 + 1, "<u8")
        packed = np.packbits(flags, bitorder="little")
        self._words.view(np.uint8)[: len(packed)] = packed
        self._before_word = starts_of(np.bitwise_count(self._words).astype(np.int64))

    def before(self, positions: Ints) -> Ints:
        """Return the number of true values before each position, from 0 to `len(flags)`."""
        word, bit = positions >> 6, (positions & 63).astype(np.uint64)
        lower_bits = self._words.take(word) & ((1 << bit) - 1)
        return self._before_word.take(word) + np.bitwise_count(lower_bits)
