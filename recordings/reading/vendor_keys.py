"""The mapping's keys for NWB, Phy and vendors' files."""

import re
from datetime import date, datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from visuomotor.core.schema import Schema
from visuomotor.recordings.reading.values import Folded, Listed, Text

_DURATION = r"P(?=.)(\d+(\.\d+)?[YMWD])*(T(\d+(\.\d+)?[HMS])+)?"
_SEXES = {"male": "M", "female": "F", "unknown": "U", "other": "O"}


def _moment(value: Any) -> str:
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value)
    except (TypeError, ValueError):
        moment = None
    if moment is None or moment.tzinfo is None:
        raise ValueError("give a date, a time and its time zone, such as 2019-05-01T09:30:00+02:00")
    return moment.isoformat()


def _of_form(pattern: str, hint: str) -> AfterValidator:
    def checked(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(hint)
        return value

    return AfterValidator(checked)


def _sex(value: Any) -> Any:
    return _SEXES.get(value.lower(), value.upper()) if isinstance(value, str) else value


Moment = Annotated[str, BeforeValidator(_moment)]
# The forms that DANDI asks for.
_AGE = _of_form(
    f"{_DURATION}(/({_DURATION})?)?",
    'write it as in ISO 8601: "P7Y" for seven years, or "P6Y/P8Y" for a range',
)
_SPECIES = _of_form(
    r"[A-Z][a-z]* [a-z]+|\S+/NCBITaxon_\d+", 'give its two Latin names, such as "Macaca mulatta"'
)
_WEIGHT = _of_form(r"\d+(\.\d+)? [km]?g", 'give it with its unit, such as "4.5 kg"')


class Subject(Schema):
    """The fields of NWB's Subject."""

    subject_id: Text | None = None
    species: Annotated[str, _SPECIES] | None = None
    sex: Annotated[Literal["M", "F", "U", "O"], BeforeValidator(_sex)] | None = None
    age: Annotated[str, _AGE] | None = None
    date_of_birth: Moment | None = None
    weight: Annotated[str, _WEIGHT] | None = None
    strain: str | None = None
    genotype: str | None = None
    description: str | None = None


class VendorKeys(Schema):
    """Part of `Map`; docs/vendor-formats.md explains each key."""

    include: Annotated[tuple[Annotated[Literal["unsorted", "mua", "noise"], Folded], ...], Listed] = ()
    sorting: Text | None = None
    session_start: Moment | None = None
    subject: Subject | None = None

    def with_session(self, provenance: dict[str, Any]) -> dict[str, Any]:
        """A recording's provenance, with the subject and start time that the mapping gives."""
        given = {
            "subject": self.subject.model_dump(exclude_none=True) if self.subject else {},
            "session": {"session_start_time": self.session_start} if self.session_start else {},
        }
        return provenance | {key: provenance.get(key, {}) | new for key, new in given.items() if new}
