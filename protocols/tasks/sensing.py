"""What the senses get from one trial, and which port takes each."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from visuomotor.circuits.block import Input
from visuomotor.circuits.circuit import Circuit
from visuomotor.circuits.senses import BRIGHTNESS, DISPARITY, FEATURES, Sense, in_fields
from visuomotor.core.errors import InputError, unknown
from visuomotor.protocols.tasks.appearance import Appearance
from visuomotor.protocols.tasks.file import EYES, HAND
from visuomotor.protocols.tasks.scoring import rewards
from visuomotor.protocols.tasks.timeline import Shown, Timeline
from visuomotor.protocols.world.body import Floats
from visuomotor.protocols.world.movements import gaze_path, hand_path, reach_command, saccade_command

PERIOD = 0.01
# In a lit room the hand is seen as a light of this brightness, without features.
HAND_BRIGHTNESS = 0.5
# Retinal places are rounded to these digits of a degree, so that a light comes to rest when the eyes do.
DIGITS = 3


def during(times: Floats, spans: Iterable[tuple[float, float]]) -> Floats:
    inside = np.zeros(len(times))
    for start, stop in spans:
        inside[(times >= start - 1e-9) & (times < stop - 1e-9)] = 1
    return inside


class Senses:
    """Each of `circuits.senses.SENSES` is an attribute, with a row for each of the times.

    Whatever is seen arrives after the visual latency. Symbols are read at once.
    """

    def __init__(self, timeline: Timeline, appearance: Appearance, times: Floats) -> None:
        self.timeline, self.appearance, self.times = timeline, appearance, times
        self.body, self.timing = timeline.parameters.body, timeline.parameters.movements
        self.saccades, self.reaches = timeline.movements(EYES), timeline.movements(HAND)
        self.seen_at = times - self.timing.visual_latency

    def _gaze_at(self, times: Floats) -> Floats:
        return gaze_path(self.timing, self.timeline.start[EYES], self.saccades, times)

    @cached_property
    def gaze(self) -> Floats:
        return self._gaze_at(self.times)

    @property
    def fixating(self) -> Floats:
        ends = [np.inf if self.timeline.starts_at_rest else -np.inf]
        ends += [np.inf if each.drift else each.stop for each in self.saccades]
        return during(self.times, zip(ends, [*(each.start for each in self.saccades), np.inf], strict=True))

    @cached_property
    def _saccade(self) -> tuple[Floats, Floats]:
        return saccade_command(self.timeline.start[EYES], self.saccades, self.times)

    saccade_goal = property(lambda self: self._saccade[0])
    saccade_burst = property(lambda self: self._saccade[1])

    @cached_property
    def hand(self) -> Floats:
        return hand_path(self.timeline.start[HAND], self.reaches, self.times)

    @property
    def joints(self) -> Floats:
        return self.body.joint_angles(self.body.nearest_in_reach(self.hand))

    @cached_property
    def _reach(self) -> tuple[Floats, Floats]:
        return reach_command(self.timing, self.timeline.start[HAND], self.reaches, self.times)

    reach_vector = property(lambda self: self._reach[0])
    reach_command = property(lambda self: self._reach[1])

    def _on_retinae(self, shown: Sequence[Shown], with_hand: bool = False) -> Floats:
        listed = [(light, each) for each in shown for light in each.lights]
        lights = np.zeros(
            (len(self.times), len(listed) + with_hand, FEATURES.start + len(self.appearance.rivals))
        )
        for column, (light, each) in zip(lights.swapaxes(0, 1), listed, strict=False):
            column[:] = [*light.spot.gaze, light.brightness, *self.appearance.of(light)]
            column[:, BRIGHTNESS] *= during(self.seen_at, [(each.on, each.off)])
        if with_hand:
            hand = hand_path(self.timeline.start[HAND], self.reaches, self.seen_at)
            lights[:, -1, : DISPARITY + 1], lights[:, -1, BRIGHTNESS] = (
                self.body.gaze_at(hand),
                HAND_BRIGHTNESS,
            )
        if lights.size:
            lights[..., : DISPARITY + 1] -= self._gaze_at(self.seen_at)[:, None]
        return lights.round(DIGITS) * (lights[..., BRIGHTNESS, None] > 0)

    @cached_property
    def lights(self) -> Floats:
        return self._on_retinae(
            self.timeline.shown, self.timeline.places.word(self.timeline.task.room) == "lit"
        )

    @cached_property
    def cue(self) -> Floats:
        return self._on_retinae(self.timeline.cues)

    def symbols(self, names: Sequence[str]) -> Floats:
        values = np.zeros((len(self.times), len(names)))
        for each in self.timeline.shown:
            for light in (light for light in each.lights if light.symbol):
                column = values[:, names.index(str(light.symbol))]
                np.maximum(column, light.brightness * during(self.times, [(each.on, each.off)]), out=column)
        return values

    @property
    def sought(self) -> Floats:
        values = np.zeros((len(self.times), len(self.appearance.rivals)))
        for time, names in self.timeline.sought:
            values[self.times >= time - 1e-9] = self.appearance.sought(names)
        return values

    @property
    def remember(self) -> Floats:
        starts = [each.start for each in (*self.saccades, *self.reaches) if not each.drift]
        spans = ((cue.on, min([np.inf, *(at for at in starts if at > cue.on)])) for cue in self.timeline.cues)
        return during(self.seen_at, spans)

    def _held(self, part: str) -> Floats:
        """A stop signal is a light like any other, so it does not hold anything back by itself."""
        own = (each for each in self.timeline.requests if each.part == part)
        return 1 - during(self.times, ((each.released, each.until) for each in own))

    eyes_held = property(lambda self: self._held(EYES))
    hand_held = property(lambda self: self._held(HAND))

    @property
    def feedback(self) -> Floats:
        return during(self.times, ((time, time + PERIOD) for time, _ in self.timeline.rewards))

    @property
    def reward(self) -> Floats:
        values = np.zeros(len(self.times))
        for time, size in rewards(self.timeline):
            values[self.times >= time - 1e-9] = size
        return values


class Feeds:
    """The ports of a circuit that take a sense."""

    def __init__(self, circuit: Circuit) -> None:
        self.senses: dict[str, Sense] = {}
        for name, port in circuit.ports().items():
            if (sense := Sense(port.sense) if isinstance(port.sense, str) else port.sense) is None:
                continue
            if sense.name in ("lights", "cue") and not sense.convert:
                if (fields := circuit.fields(name)) is None:
                    raise InputError(f"The port '{name}' senses {sense.name}, so its cells need `fields`.")
                sense = Sense(sense.name, partial(in_fields, fields=fields, sd=sense.width))
            self.senses[name] = sense

    def check_symbols(self, symbols: Iterable[str]) -> None:
        for port, sense in self.senses.items():
            for symbol in set(symbols) - set(sense.symbols) if sense.name == "symbols" else ():
                raise InputError(
                    f"The port '{port}' cannot take it. {unknown('symbol', symbol, sense.symbols)}"
                )

    def inputs(self, senses: Senses) -> Mapping[str, Input]:
        """Each port's values at the times when they change."""
        inputs, changes = {}, dict[Any, tuple[Floats, Floats]]()
        for port, sense in self.senses.items():
            if (key := (sense.name, sense.symbols)) not in changes:
                values = (
                    senses.symbols(sense.symbols) if sense.name == "symbols" else getattr(senses, sense.name)
                )
                rows = values.reshape(len(values), -1)
                changed = np.concatenate([[True], (rows[1:] != rows[:-1]).any(axis=1)])
                changes[key] = senses.times[changed], values[changed]
            times, values = changes[key]
            converted = np.asarray(sense.convert(values) if sense.convert else values)
            if converted.shape[:1] != times.shape:
                raise InputError(
                    f"The `convert` of the port '{port}' must give a row for each row that it gets."
                )
            inputs[port] = Input(times, converted.reshape(len(times), -1))
        return inputs
