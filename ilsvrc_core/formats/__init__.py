"""The formats in which datasets and predictions are saved: a module or a folder for each.

A new dataset format is a module with a `DatasetFormat`, and a line in FORMATS.
"""

import sys
from pkgutil import resolve_name
from typing import Any, NamedTuple


class ListedFormat(NamedTuple):
    """Where to find a `DatasetFormat`, which is imported only for a path that has its marker."""

    name: str
    """The format's "module:attribute". A leading dot stands for this package."""
    marker: str
    """A regular expression for the name of a file or subfolder that such a dataset must have."""
    is_fallback: bool = False
    """True if other formats have this marker too, so it is tried only if no other format fits."""

    def load(self) -> Any:
        """Import and return the `DatasetFormat`."""
        return resolve_name(__name__ + self.name if self.name.startswith(".") else self.name)

    def is_format(self, loaded: Any) -> bool:
        """Whether `loaded` is this format. If it is not, this one may stay unimported."""
        return __name__ + self.name.partition(":")[0] in sys.modules and loaded is self.load()


ILSVRC_CLASS_LISTS = r"meta(_(clsloc|det|vid))?\.mat|map_(clsloc|det|vid)\.txt"
PACKED_DEVKIT = r"ILSVRC\d*_devkit.*\.(tar|tgz|tar\.gz|zip)"
YOLO_MARKERS = r".*\.(ya?ml|data|labels)|classes\.txt|labels|train|val\w*|test"
CLASS_FOLDERS = ListedFormat(".class_folders:FORMAT", ".*", is_fallback=True)
MASK_FOLDERS = ListedFormat(".mask_folders.dataset:FORMAT", ".*", is_fallback=True)
UNNAMED_MASKS = ListedFormat(".mask_folders.dataset:UNNAMED_FORMAT", ".*", is_fallback=True)
"""Any folder of masks. It is tried last, since predictions look just the same."""

FORMATS = [
    ListedFormat(".kaggle:FORMAT", r"LOC_synset_mapping\.txt"),
    ListedFormat(".ilsvrc.devkit:FORMAT", ILSVRC_CLASS_LISTS),
    ListedFormat(".places:FORMAT", r"categories(_places365)?\.txt"),
    ListedFormat(".tiny:FORMAT", r"wnids\.txt"),
    ListedFormat(".scene_parsing:FORMAT", r"objectInfo150\.txt"),
    ListedFormat(".torchvision:FORMAT", PACKED_DEVKIT, is_fallback=True),
    ListedFormat(".kaggle:TREE_FORMAT", "Annotations|Data", is_fallback=True),
    ListedFormat(".caffe:FORMAT", r"val\.txt", is_fallback=True),
    ListedFormat(".vidvrd:FORMAT", r".*\.json|test", is_fallback=True),
    ListedFormat(".coco.dataset:FORMAT", ".*", is_fallback=True),
    ListedFormat(".yolo.dataset:FORMAT", YOLO_MARKERS, is_fallback=True),
    ListedFormat(".voc:FORMAT", ".*", is_fallback=True),
    ListedFormat(".mot.layout:FORMAT", ".*", is_fallback=True),
    MASK_FOLDERS,
    CLASS_FOLDERS,
]
"""The dataset formats in order of priority: the first that recognises a folder is used."""

TABLE_FILE = r"(?i:.*\.(csv|tsv|parquet))"
LABEL_TABLES = ListedFormat(".label_tables.files:FORMAT", ".*", is_fallback=True)
"""This is tried only where no other dataset is found, since any dataset may have a stray table."""
