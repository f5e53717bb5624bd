"""The dictionary: each variable's name, unit, plausible range and meaning, declared once."""

from diastrata.variables.clinical import DESIGN, INDICES, MEASURED
from diastrata.variables.declaration import Variable
from diastrata.variables.nfhs import NFHS

PERSON = ("survey", "cycle", "person_id")
OWN = "own"  # the `survey` of a user's own table
INGESTED: dict[str, Variable] = {v.name: v for v in (*MEASURED, *DESIGN, *NFHS)}
VARIABLES: dict[str, Variable] = INGESTED | {v.name: v for v in INDICES}
