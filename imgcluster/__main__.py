"""The ``imgcluster`` command. On a small photo, starting and ending are most of its time."""

import gc
import os
import sys

_INTERRUPTED, _TERMINATED = 130, 143


def main() -> None:
    try:
        status = _execute()
    except KeyboardInterrupt:  # outside the command, or a second one while it cleans up
        status = _INTERRUPTED
    try:  # noqa: SIM105, as importing contextlib would put off the handling of Ctrl-C
        sys.stdout.flush()
    except OSError:
        pass
    if "distributed" in sys.modules or sys.gettrace() or sys.getprofile():
        sys.exit(status)
    os._exit(status)  # All is flushed; tearing down NumPy would only add time.


def _execute() -> int:
    import signal

    # An import that is interrupted may fail in any way, and there is nothing to clean up yet.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    # OpenBLAS would start a thread for each core at import, for work that is never asked of it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()  # Importing makes many objects and no garbage.
    from imgcluster.cli.main import execute

    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, usual)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(_TERMINATED))  # removes partial files
    status = execute(sys.argv[1:])
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    return status


if __name__ == "__main__":
    main()
