"""The entry point of the `rirbench` command.

It imports little itself, so that Ctrl-C or a lack of memory gives a one-line message even while the
rest of the program is still being imported.
"""

import gc
import signal
import sys
from types import FrameType

_SIGNS_OF_NO_MEMORY = ("allocate memory", "failed to map segment", "can't start new thread")
"""Parts of the messages of other errors than `MemoryError` that a lack of memory causes."""


def main() -> None:
    gc.set_threshold(100_000)  # At the usual 700 objects, collecting takes a fifth of a report.
    interrupts = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    for stream in (sys.stdout, sys.stderr):  # The terminal's encoding may lack ° or µ.
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        from .cli import main as command

        command()
    except BaseException as error:
        # An interrupted import may surface as any other error.
        if interrupts and getattr(error, "code", None) != 130:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            print("\nInterrupted.", file=sys.stderr)
            sys.exit(130)
        if isinstance(error, MemoryError) or any(s in str(error) for s in _SIGNS_OF_NO_MEMORY):
            print(
                "Error: There is too little memory. Try fewer --jobs, or less data.",
                file=sys.stderr,
            )
            sys.exit(2)
        raise
    finally:
        gc.freeze()  # Collecting all of torch on the way out would take a further 0.3 s.


if __name__ == "__main__":
    main()
