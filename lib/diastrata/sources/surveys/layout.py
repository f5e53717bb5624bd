"""A survey's layout, as declared in conf/surveys: its releases, files, variables and assay bridges."""

from functools import cache
from importlib import resources
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict

Names = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]
Codes = Annotated[
    tuple[float, ...], BeforeValidator(lambda codes: [codes] if isinstance(codes, int | float) else codes)
]


class Declared(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class File(Declared):
    names: Names  # without their extension; letter case does not matter
    required: bool = False
    lists_everyone: bool = False  # the other files hold subsamples of its people, and nobody else
    key: Names = ()  # if not the survey's
    fixed_width: dict[str, tuple[int, int]] = {}  # column -> its first and last position, from 1
    shortest_line: int = 0
    unverified: bool = False  # no dictionary of it was seen, so its columns are held to their labels


class Field(Declared):
    """Where a variable is, and how it is coded."""

    file: Names
    column: Names = ()
    mean_of: Names = ()
    any_of: Names = ()  # yes if any of these columns is yes, and no if all are no
    label: str = ""  # part of the column's label, by which it is found under another name
    unit: str | None = None
    codes: dict[float, bool | str] = {}  # any other code is missing
    missing: tuple[float, ...] = ()
    valid: tuple[float, float] | None = None  # any other number is missing
    per: float = 1  # what the raw number is divided by
    recode: dict[float, float] = {}
    zero_if: dict[str, float] = {}  # another column -> its code that means zero here
    blank_is_no_if: dict[
        str, Codes
    ] = {}  # an earlier question -> its answers after which this one is skipped
    only_if: dict[str, Codes] = {}  # another column -> its codes without which this value does not count
    below_detection: float | None = None  # the value that stands for "too low to measure"
    required: bool = False  # an error, not a gap, if the column is absent
    unverified: bool = False  # the name was not checked against an official codebook

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that hold the value."""
        return self.column or self.mean_of or self.any_of

    @property
    def all_columns(self) -> tuple[str, ...]:
        """With those that qualify it."""
        return (*self.columns, *self.zero_if, *self.blank_is_no_if, *self.only_if)

    def numbers(self, raw: np.ndarray) -> np.ndarray:
        """A column's raw numbers, with NaN for those that stand for a gap."""
        values = np.where(np.isin(raw, self.missing), np.nan, raw)
        for code, number in self.recode.items():
            values[raw == code] = number
        if self.valid:
            values[(values < self.valid[0]) | (values > self.valid[1])] = np.nan
        return values / self.per


class Combined(Declared):
    """A variable made of other variables, from whichever of them are known."""

    any_of: Names = ()
    mean_of: Names = ()


class Bridge(Declared):
    variable: str
    equation: str  # arithmetic in x, for `pandas.eval`
    until: str
    since: str = ""


class Mortality(Declared):
    name: str
    url: str = "https://ftp.cdc.gov/pub/Health_Statistics/NCHS/datalinkage/linked_mortality/{name}.dat"
    fixed_width: dict[str, tuple[int, int]]
    shortest_line: int


class Cycle(Declared):
    people: int
    alias: str = ""  # another name for it in ingest.columns
    years: float = 2
    prefix: str = ""
    suffix: str = ""
    without: Names = ()  # the survey's files that this release does not have
    may_lack: Names = ()  # those that its publisher may not have released
    not_asked: Names = ()  # the survey's variables that this release does not have
    includes: str | None = None  # another release, all of whose people are in this one
    key: Names = ()
    names: dict[str, Names] = {}  # other names for the survey's files, by role
    columns: dict[str, Names] = {}  # other columns for the survey's variables
    files: dict[str, File] = {}  # beside the survey's, or in their place
    variables: dict[str, Field] = {}


class Survey(Declared):
    url: str = ""  # of each file, from its {name} and the release's first {year}
    key: Names = ()
    file_name: str = "{name}"
    files: dict[str, File] = {}
    mortality: Mortality | None = None
    variables: dict[str, Field] = {}
    combined: dict[str, Combined] = {}
    bridges: tuple[Bridge, ...] = ()
    releases: dict[str, Cycle]

    def files_of(self, cycle: str) -> dict[str, File]:
        """A release's files by role, with their full names and keys."""
        release, named = self.releases[cycle], {}
        for role, file in (self.files | release.files).items():
            affixes = {"prefix": release.prefix, "suffix": release.suffix}
            names = [self.file_name.format(name=n, **affixes) for n in release.names.get(role, file.names)]
            named[role] = file.model_copy(update={"names": names, "key": file.key or release.key or self.key})
        if self.mortality:
            name = self.mortality.name.format(years=cycle.replace("-", "_"))
            layout: dict[str, Any] = self.mortality.model_dump(exclude={"name", "url"})
            named["mortality"] = File(names=(name,), key=self.key, **layout)
        return {role: file for role, file in named.items() if role not in release.without}

    def urls_of(self, cycle: str) -> dict[str, str]:
        """Where a release's files are published, by role."""
        urls = {}
        for role, file in self.files_of(cycle).items():
            url = self.mortality.url if self.mortality and role == "mortality" else self.url
            urls[role] = url.format(name=file.names[0], year=cycle[:4])
        return urls

    def fields_of(self, cycle: str) -> dict[str, Field]:
        release = self.releases[cycle]
        renamed = {n: self.variables[n].model_copy(update={"column": c}) for n, c in release.columns.items()}
        fields = self.variables | renamed | release.variables
        return {name: field for name, field in fields.items() if name not in release.not_asked}


@cache
def layout_of(name: str) -> Survey:
    declared = resources.files("diastrata.conf.surveys").joinpath(f"{name}.yml").read_bytes()
    return Survey.model_validate(yaml.safe_load(declared))


@cache
def surveys() -> dict[str, Survey]:
    """Every survey whose files are read whole. NFHS is read in ranges of rows."""
    names = (path.name for path in resources.files("diastrata.conf.surveys").iterdir())
    declared = {name.removesuffix(".yml") for name in names if name.endswith(".yml")}
    return {name: layout_of(name) for name in sorted(declared - {"nfhs"})}
