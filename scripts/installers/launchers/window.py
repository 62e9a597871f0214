"""The frozen `ilsvrc-inspector`, which is also started for each of its worker processes."""

import multiprocessing
import sys

if __name__ == "__main__":
    multiprocessing.freeze_support()
    from app.__main__ import main

    sys.exit(main())
