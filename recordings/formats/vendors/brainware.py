"""BrainWare's .f32 files: one cluster's spikes in each sweep of each stimulus, in ms, as a row of numbers."""

import numpy as np

from visuomotor.recordings.formats.vendors.assembling import assemble
from visuomotor.recordings.formats.vendors.records import check_signature, mapped, records
from visuomotor.recordings.formats.vendors.segment import Segment, Train
from visuomotor.recordings.reading.source import Source
from visuomotor.recordings.recording import Recording

_STIMULUS, _SWEEP = -2, -1


def read(source: Source) -> Recording:
    data = mapped(source.path)
    check_signature(data, (np.float32(_STIMULUS).tobytes(),), source.path, "a BrainWare .f32 file")
    numbers = records(data, "<f4").astype(float)
    marks = np.flatnonzero((numbers == _STIMULUS) | (numbers == _SWEEP))
    segments, resume = [], 0
    for at, end in zip(marks, [*marks[1:], len(numbers)], strict=True):
        # A stimulus's parameter may be -1 or -2 too.
        if at < resume:
            continue
        if numbers[at] == _STIMULUS:
            span, resume = np.array([[0, numbers[at + 1] / 1000]]), at + 3 + int(numbers[at + 2])
            stimulus = {f"Param{k}": value for k, value in enumerate(numbers[at + 3 : resume])}
        else:
            train = Train("1", numbers[at + 1 : end] / 1000, observed=span)
            segments.append(Segment([train], recorded=span, trial=stimulus))
    return assemble(segments, source)
