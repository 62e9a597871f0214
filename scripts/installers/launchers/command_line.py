"""The frozen `ilsvrc`, which is also started for each of its worker processes."""

import multiprocessing
import sys

if __name__ == "__main__":
    multiprocessing.freeze_support()
    from ilsvrc_core.cli.main import main

    sys.exit(main())
