"""Failures, shown as the native kernel shows them: a report, and no Python traceback."""

from collections.abc import Sequence


class _Reported(BaseException):
    def __init__(self, summary: str, report: Sequence[str]) -> None:
        super().__init__(summary)
        self.report = list(report)

    def _render_traceback_(self) -> list[str]:
        return self.report


class CellError(_Reported, Exception):
    """A CUDA cell failed. The name of the class, such as CompileError, says how."""


def failure(name: str, summary: str, report: Sequence[str] = ()) -> BaseException:
    """An exception of a new class called `name`, since notebooks show the class's name."""
    # An interrupt must get past `except Exception`, as Python's own does.
    bases = (_Reported, KeyboardInterrupt) if name == "KeyboardInterrupt" else (CellError,)
    kind: type[_Reported] = type(name, bases, {})
    return kind(summary, report or [f"\x1b[1;31m{name}\x1b[0m: {summary}"])
