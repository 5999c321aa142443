"""The entry point. It imports little, so that it is in charge of Ctrl-C from the start."""

import gc
import os
import signal
import sys


def main() -> None:
    # A KeyboardInterrupt in the middle of an import would print a traceback.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    # The matrices are small, so BLAS threads only compete with each other. Helper processes inherit this.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Windows gives pipes and files a code page that lacks the tables' symbols.
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]

    # Imports and tables make millions of objects and few cycles, so frequent collections are wasted.
    gc.set_threshold(50_000)

    from memlaw_cli.app import create_app
    from memlaw_cli.errors import UsageError
    from memlaw_client.errors import MemlawError

    app = create_app()
    try:
        signal.signal(signal.SIGINT, on_interrupt)
        app()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        sys.exit(f"memlaw: {error.filename}: {error.strerror}" if error.filename else f"memlaw: {error}")
    except (UsageError, MemlawError) as error:
        sys.exit(f"memlaw: {error}")
