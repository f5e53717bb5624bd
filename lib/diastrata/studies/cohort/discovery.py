"""Which releases `--data`, `--input` and `--omop` hold."""

from diastrata import files
from diastrata.arrow import schema
from diastrata.errors import InputError
from diastrata.runtime.settings import Common
from diastrata.sources.release import Release
from diastrata.sources.surveys import nfhs, survey
from diastrata.sources.surveys.settings import Ingest
from diastrata.sources.table import large, large_cohort, own_cohort
from diastrata.studies.cohort.tables import PARTICIPANTS


def releases(settings: Common, options: Ingest) -> list[Release]:
    chosen = []
    if settings.input and large.needs_spark(settings.input):
        chosen.append(large_cohort.release(settings.input, settings.columns, schema(PARTICIPANTS.types)))
    elif settings.input:
        chosen.append(own_cohort.release(settings.input, settings.columns))
    if settings.omop:
        from diastrata.sources.records import omop

        chosen.append(omop.release(settings.omop, options.omop))
    if settings.data:
        if not files.exists(settings.data):
            raise InputError(f"There is no folder {settings.data}.")
        found = files.find(settings.data)
        surveys = [*survey.releases(found, options), *nfhs.releases(found, options)]
        if not surveys:
            raise InputError(
                f"{settings.data} has no NHANES, ENSANUT or NFHS files. They are known by their original "
                "names, such as DEMO_J.xpt; unpack any archive first."
            )
        chosen += surveys
    return chosen
