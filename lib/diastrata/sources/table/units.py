"""Which unit a column's values are in. A unit is taken from the values only if no other fits them."""

import numpy as np

from diastrata.clinical.criteria import CLINIC_LIMITS
from diastrata.clinical.variable import Variable
from diastrata.sources.table.questions import UNANSWERED, Doubt

# Where the median of a group of adults can lie, in our units, and how much further, on the log scale, one
# person's value can. The allowance shrinks with the square root of the number of values.
TYPICAL = {
    "hba1c": (4.5, 13, 0.25),
    "glucose": (4, 16, 0.5),
    "ogtt_glucose": (4, 22, 0.5),
    "insulin": (20, 330, 1.0),
    "c_peptide": (0.3, 2.2, 1.0),
    "diabetes_duration": (0.01, 25, 1.0),
    "fasting_hours": (0.5, 18, 0.4),
    "bmi": (18, 55, 0.4),
    "weight": (48, 125, 0.2),
    "height": (140, 195, 0.2),
    "waist": (65, 140, 0.25),
    "hip": (80, 150, 0.25),
    "cholesterol": (3, 8, 0.7),
    "hdl": (0.7, 2.2, 0.8),
    "ldl": (1.3, 5.5, 1.0),
    "triglycerides": (0.6, 5, 1.2),
    "creatinine": (0.5, 4, 1.0),
    "uric_acid": (3, 10, 0.8),
    "haemoglobin": (9, 18, 0.4),
}
# Units that are read only where they are stated, since their values look like those of a commoner unit.
ONLY_IF_STATED = {
    "glucose": {"g/L": 100 / 18},
    "ogtt_glucose": {"g/L": 100 / 18},
    "cholesterol": {"g/L": 100 / 38.67},
    "hdl": {"g/L": 100 / 38.67},
    "ldl": {"g/L": 100 / 38.67},
    "triglycerides": {"g/L": 100 / 88.57},
    "creatinine": {"mg/L": 0.1, "mmol/L": 1000 / 88.4},
    "c_peptide": {"pg/mL": 0.000331, "ng/dL": 0.00331},
    "diabetes_duration": {"weeks": 7 / 365.25, "days": 1 / 365.25},
    "followup_years": {"weeks": 7 / 365.25},
    "age": {"months": 1 / 12, "days": 1 / 365.25},
}
# In these variables' units, one person's value is often possible in both.
OVERLAPPING = ("insulin", "c_peptide", "weight", "diabetes_duration", "fasting_hours")
ENOUGH_TO_RANK = 30  # values, before one such unit can be said to fit them better than another
_NINES = [round((10**n - 1) / 10**decimals, 3) for n in range(2, 8) for decimals in range(min(n, 4))]
# Surveys' codes for "refused" and "not known", such as 77, 88.8 and 998. Unlike nines, they are only asked about.
SUSPECTED_CODES = [
    int(digits) / 10**decimals
    for n in range(1, 5)
    for digits in ("7" * n + "7", "8" * n + "8", "9" * n + "7", "9" * n + "8")
    for decimals in range(n + 1)
]
RARE_ABOVE = 1.4  # times the highest typical median
MANY = 5  # fewer values than this cannot condemn a column; each impossible one gets its own reason


def known_units(variable: Variable) -> list[str]:
    return [variable.unit, *variable.other_units, *ONLY_IF_STATED.get(variable.name, ())]


def converted(variable: Variable, values: np.ndarray, unit: str) -> np.ndarray:
    """In our unit."""
    scale = ONLY_IF_STATED.get(variable.name, {}).get(unit)
    return variable.from_unit(values, unit) if scale is None else values * scale


def possible(variable: Variable, values: np.ndarray, unit: str) -> np.ndarray:
    ours, (low, high) = converted(variable, values, unit), CLINIC_LIMITS.get(variable.name, (-np.inf, np.inf))
    return variable.is_possible(ours) & (ours >= low) & (ours <= high)


def all_nines(values: np.ndarray) -> np.ndarray:
    """99, 9.99, 999.9 and the like, and the negative codes -1 and -9."""
    size = np.round(np.abs(values), 4)  # Stata and SAS may store 9.99 in single precision
    found = (size >= 9.9) & ((size < 10) | ((size >= 99) & (size < 100)) | (size >= 999))
    found[found] = np.isin(size[found], _NINES)
    return found | (values == -1) | (values == -9)


def is_missing_code(variable: Variable, values: np.ndarray, unit: str) -> np.ndarray:
    """All nines where that would be a rare value, and zero where it is impossible. It holds for each row alone."""
    codes = (values == 0) | all_nines(values)
    if not codes.any():
        return codes
    nines, ours = values[codes], converted(variable, values[codes], unit)
    high = TYPICAL.get(variable.name, (0, 70 if variable.name == "age_at_diagnosis" else 998))[1]
    rare = ours > np.where(
        np.isin(np.round(nines, 4), (9.9, 99)), RARE_ABOVE * high, high
    )  # two nines are more often real
    # No C-peptide at all is a finding.
    codes[codes] = (rare | ~possible(variable, nines, unit)) & ((nines != 0) | (variable.name != "c_peptide"))
    return codes


def suspected_codes(variable: Variable, values: np.ndarray, unit: str, fewest: int) -> list[float]:
    """Those that would be rare values, and outnumber all the other values within a quarter of them."""
    values = np.round(values[possible(variable, values, unit)], 4)
    rare = converted(variable, values, unit) > RARE_ABOVE * TYPICAL.get(variable.name, (0, np.inf))[1]
    is_suspect = rare & np.isin(values, SUSPECTED_CODES)
    others = values[~is_suspect & ~all_nines(values)]
    return [
        float(code)
        for code, count in zip(*np.unique(values[is_suspect], return_counts=True), strict=True)
        if count >= fewest and count > (np.abs(others / code - 1) < 0.25).sum()
    ]


def distance(variable: Variable, values: np.ndarray, unit: str) -> float:
    """How far the median lies from the middle of its typical range: 1 at the range's ends."""
    if variable.name not in TYPICAL:
        return 0.0 if possible(variable, values, unit).mean() >= 0.5 else np.inf
    low, high, allowance = TYPICAL[variable.name]
    median = max(float(converted(variable, np.median(values), unit)), 1e-9)
    return abs(np.log(median**2 / (low * high))) / (np.log(high / low) + 2 * allowance / np.sqrt(len(values)))


def check_stated(variable: Variable, values: np.ndarray, unit: str) -> None:
    """Raises a Doubt if the values contradict the unit that is stated for them."""
    overlapping = variable.name in OVERLAPPING
    if len(values) < (2 * MANY if overlapping else 1) or distance(variable, values, unit) <= 1:
        return
    typical = [other for other in _usual(variable) if distance(variable, values, other) <= 1]
    feasible = possible(variable, values, unit).mean() >= 0.5
    if typical and not (feasible and (len(values) < MANY or variable.unit in ("years", "hours"))):
        raise Doubt(
            f"is said to be in {unit}, but its values look like {' or '.join(typical)}. "
            "Correct the unit, or add `trust: true` if it is right",
            {"unit": UNANSWERED},
        )
    if not feasible and len(values) >= MANY:
        within = f" in {unit}" if unit else ""
        raise Doubt(f"has values that are impossible for {variable.label}{within}", {"column": UNANSWERED})


def inferred_unit(variable: Variable, values: np.ndarray, expected: str | None, units: list[str]) -> str:
    """The one of `units` that the values can be in, or a Doubt.

    Where units overlap, the `expected` one is taken if it fits. If it does not, that is a Doubt and not a
    reason to take another, because a row on its own would have been read in the expected unit.
    """
    feasible = [unit for unit in units if possible(variable, values, unit).mean() >= 0.5]
    distances = {unit: distance(variable, values, unit) for unit in units}
    fitting = [unit for unit in feasible if distances[unit] <= 1]
    enough = len(values) >= ENOUGH_TO_RANK
    if variable.name in OVERLAPPING and expected and possible(variable, values, expected).any():
        rivals = [unit for unit in fitting if distances[unit] < distances[expected]]
        if variable.name in ("insulin", "c_peptide"):
            fits = distances[expected] <= 0.6 and not (enough and rivals)
        else:
            fits = expected in fitting or np.median(values) < TYPICAL[variable.name][0]
        if fits or feasible == [expected]:
            return expected
        fitting = list(dict.fromkeys([expected, *feasible]))
    elif variable.name in OVERLAPPING and not enough:
        fitting = feasible
    if len(fitting) == 1 or len(units) == 1:
        return (fitting or units)[0]
    if feasible:
        raise Doubt(
            f"could be in {' or '.join(fitting or units)}. Say which, with `unit: ...`", {"unit": UNANSWERED}
        )
    if len(values) >= MANY:
        raise Doubt(
            f"has values that are impossible for {variable.label} in {' or '.join(units)}",
            {"unit": UNANSWERED},
        )
    return expected or units[0]


def check_one_unit(variable: Variable, values: np.ndarray, unit: str, stated: bool) -> None:
    """Raises a Doubt if some of the values, which are in the order of their rows, seem to be in another unit."""
    strays = values[~possible(variable, values, unit)]
    for other in (other for other in _usual(variable) if other != unit):
        # Under a stated unit a stray value is a slip. Otherwise it would, on its own, be read in the other.
        foreign = strays[possible(variable, strays, other)]
        enough = len(foreign) >= (max(3, len(values) / 20) if stated else 1)
        mixed = enough and distance(variable, foreign, other) <= 1
        if variable.name in ("insulin", "c_peptide", "weight") and len(values) >= 2 * MANY:
            mixed = (mixed and len(foreign) >= 3) or _two_populations(variable, values, unit, other)
        elif variable.name in OVERLAPPING:
            mixed = False
        if mixed:
            advice = "add `trust: true`" if stated else f"give `unit: {unit}`"
            raise Doubt(
                f"mixes values in {unit} with values that look like {other}. Name a `unit_column` that gives "
                f"each row's unit, or {advice} if all are in {unit}",
                {"unit": unit, "trust": UNANSWERED} if stated else {"unit": UNANSWERED},
            )


def _usual(variable: Variable) -> list[str]:
    return [variable.unit, *variable.other_units]


def _two_populations(variable: Variable, values: np.ndarray, unit: str, other: str) -> bool:
    """Too many very high values; or two groups, in the rows' order or not, that differ by the units' factor."""
    values = values[values > 0]
    factor = np.log(converted(variable, np.ones(1), unit) / converted(variable, np.ones(1), other)).item()
    if len(values) < 2 * MANY:
        return False
    very_high = converted(variable, values, unit) > RARE_ABOVE * TYPICAL[variable.name][1]
    many_high = factor > 0 and very_high.sum() >= max(MANY, len(values) / 7)
    if many_high and variable.name != "insulin" and distance(variable, values[very_high], other) <= 1:
        return True
    logs, gap = np.log(values) - np.log(values).mean(), abs(factor)
    before = np.arange(MANY, len(logs) - MANY + 1)
    weight = before * (len(logs) - before) / len(logs)
    step = np.abs(logs.cumsum()[before - 1]) / weight
    best = (step**2 * weight).argmax()
    residual = (logs**2).sum() - step[best] ** 2 * weight[best]
    is_sorted = (np.diff(logs) >= 0).all() or (np.diff(logs) <= 0).all()
    clear = step[best] ** 2 * weight[best] > 30 * residual / len(logs)
    return bool(clear and abs(step[best] - gap) < 0.3 * gap and not is_sorted) or _bimodal(logs, gap)


def _bimodal(logs: np.ndarray, gap: float) -> bool:
    """Whether two normal curves `gap` apart fit centred values far better than one, with a dip between them."""
    variance = logs.var()
    for share in (0.3, 0.4, 0.5, 0.6, 0.7):
        within = variance - share * (1 - share) * gap**2
        if within < (gap / 2.4) ** 2 and variance > gap**2 / 8:
            within = max(within, 0.01)
            low, high = (
                np.exp(-((logs - at) ** 2) / (2 * within)) for at in (-share * gap, (1 - share) * gap)
            )
            two = np.log(((1 - share) * low + share * high) / np.sqrt(within) + 1e-12).sum()
            if two + len(logs) * (1 + np.log(variance)) / 2 > 4 + len(logs) / 200:
                return True
    return False
