"""Variables that only India's National Family Health Survey has."""

from diastrata.variables.declaration import Variable

NFHS: tuple[Variable, ...] = ()
