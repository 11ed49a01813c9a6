"""The ``imgcluster`` command. On a small photo, starting and ending are most of its time."""

import gc
import os
import sys


def main() -> None:
    # OpenBLAS would start a thread for each core at import, for work that is never asked of it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Importing makes many objects and no garbage.
    from imgcluster.cli.main import execute

    gc.freeze()
    gc.enable()
    status = execute(sys.argv[1:])
    if "distributed" in sys.modules or sys.gettrace() or sys.getprofile():
        sys.exit(status)
    os._exit(status)  # All is flushed; tearing down NumPy would only add time.


if __name__ == "__main__":
    main()
