"""What a behavioural protocol gives when `compare` sets its runs against a table of trials."""

from typing import NamedTuple

import pandas as pd

from visuomotor.analysis.report.sections import Section


class TrialComparison(NamedTuple):
    """lead: the result in a sentence or two. tables: each becomes NAME.csv; "scorecard" is the summary."""

    lead: str
    tables: dict[str, pd.DataFrame]
    sections: list[Section]
