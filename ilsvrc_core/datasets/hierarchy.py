"""The WordNet hierarchy of the classes, for datasets that include it."""

from dataclasses import dataclass

import numpy as np

from ilsvrc_core.datasets.classes import Classes
from ilsvrc_core.files.matlab import read_synsets
from ilsvrc_core.files.store import Entry
from ilsvrc_core.support.arrays import Ints
from ilsvrc_core.support.cache import unpack_texts
from ilsvrc_core.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """The classes and their ancestors as a graph, in which a node may have several parents.

    Nodes are numbered so that the classes come first, at their own positions.
    """

    names: list[str]
    children: list[list[int]]
    heights: list[int]
    """Each node's longest path to a leaf in the full WordNet, as given by the devkit."""
    class_count: int

    @lazy
    def roots(self) -> list[int]:
        """The nodes that have no parent and have at least one class at or below them."""
        below = {child for children in self.children for child in children}
        return [node for node in range(len(self.names)) if node not in below and self.members[node]]

    @lazy
    def members(self) -> list[frozenset[int]]:
        """The classes at or below each node."""
        known: dict[int, frozenset[int]] = {}

        def below(node: int) -> frozenset[int]:
            if node not in known:
                # Set before recursing, so that a cycle in a damaged file does not loop forever.
                known[node] = frozenset({node} if node < self.class_count else ())
                known[node] = known[node].union(*map(below, self.children[node]))
            return known[node]

        return [below(node) for node in range(len(self.names))]

    @lazy
    def distance(self) -> Ints:
        """(classes, classes): the height of the lowest common ancestor, and 0 on the diagonal."""
        distance = np.full((self.class_count, self.class_count), max(self.heights), np.int16)
        for node in np.argsort(self.heights)[::-1]:
            positions = np.fromiter(self.members[node], np.intp)
            distance[np.ix_(positions, positions)] = self.heights[node]
        np.fill_diagonal(distance, 0)
        return distance


def read_hierarchy(file: Entry, classes: Classes) -> Hierarchy | None:
    """Read the hierarchy from a file such as meta.mat, or return None if it lacks these classes."""
    synsets = read_synsets(file)
    wnids = unpack_texts(synsets["wnids"])
    if (
        not len(synsets["child"])
        or not len(synsets["heights"])
        or not set(classes.keys) <= set(wnids)
    ):
        return None
    names = list(classes.names)
    node_of = {}
    for id_, wnid, words in zip(synsets["ids"], wnids, unpack_texts(synsets["names"]), strict=True):
        node_of[id_] = classes.position_of_key.get(wnid, len(names))
        if node_of[id_] == len(names):
            names.append(words.partition(",")[0])
    children: list[list[int]] = [[] for _ in names]
    for parent, child in zip(synsets["parent"], synsets["child"], strict=True):
        if child in node_of:
            children[node_of[parent]].append(node_of[child])
    height_of = dict(zip(node_of.values(), synsets["heights"].tolist(), strict=True))
    return Hierarchy(names, children, [height_of[node] for node in sorted(height_of)], len(classes))
