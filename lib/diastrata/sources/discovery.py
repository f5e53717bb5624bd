"""Which releases `--data` and `--input` hold."""

from diastrata import files
from diastrata.errors import InputError
from diastrata.settings import Settings
from diastrata.sources import nfhs, own_cohort, survey
from diastrata.sources.release import Release


def releases(settings: Settings) -> list[Release]:
    chosen = [own_cohort.release(settings.input, settings.columns)] if settings.input else []
    if settings.data:
        if not files.exists(settings.data):
            raise InputError(f"There is no folder {settings.data}.")
        found = files.find(settings.data)
        surveys = [*survey.releases(found, settings), *nfhs.releases(found, settings)]
        if not surveys:
            raise InputError(
                f"{settings.data} has no NHANES, ENSANUT or NFHS files. They are known by their original "
                "names, such as DEMO_J.xpt; unpack any archive first."
            )
        chosen += surveys
    return chosen
