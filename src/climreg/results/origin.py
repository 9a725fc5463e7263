"""Where a result came from: the call that made it, and the files that it read."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from climreg.labelled.samples import Samples

# How a recorded call of the library starts. A command starts with "climreg".
LIBRARY = "cr."


class Origin(NamedTuple):
    """The call that made a result, and the names of the files that it read.

    Their `paths` are known only until the result is saved.
    """

    call: str = ""
    files: str = ""
    paths: tuple[str, ...] = ()

    @classmethod
    def of(cls, variables: Iterable[Samples]) -> Self:
        """Note the files that some variables were read from."""
        paths = tuple(dict.fromkeys(path for variable in variables for path in variable.files))
        names = dict.fromkeys(Path(path).name for path in paths)
        return cls(files=", ".join(names), paths=paths)

    @property
    def is_python(self) -> bool:
        """Whether the call is one of the library, and not a command."""
        return self.call.startswith(LIBRARY)

    def then(self, method: str, other: "Origin | None" = None) -> Self:
        """Give the origin of what a method makes of the result, and of any `other` one."""
        call = self.call and f"{self.call}.{method}({'' if other is None else other.call})"
        if other is None:
            return self._replace(call=call)
        files = ", ".join(filter(None, dict.fromkeys([self.files, other.files])))
        return self._replace(call=call, files=files, paths=self.paths + other.paths)


UNKNOWN = Origin()
