"""How results print, in a terminal and in a notebook."""

import io

from rich.console import Console, RenderableType
from rich.jupyter import JupyterMixin


class Printable(JupyterMixin):
    """Gives a result its `str` and its notebook view from one Rich renderable."""

    def __rich__(self) -> RenderableType:
        raise NotImplementedError

    def __str__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=100, color_system=None, force_jupyter=False).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
