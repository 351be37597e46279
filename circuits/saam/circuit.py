"""SAAM as a circuit: its size, wiring, ports and populations. `model.py` has its equations."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from visuomotor.circuits.blueprint import Blueprint, Synapses
from visuomotor.circuits.circuit import Circuit, Population, Port
from visuomotor.circuits.engine.speedups.sent_changes import SentChanges
from visuomotor.circuits.saam import model
from visuomotor.circuits.saam.anatomy import FINGERS, TEMPLATE_SETS, pair_maps
from visuomotor.circuits.saam.parameters import SAAMParameters
from visuomotor.circuits.saam.shortcuts import Shortcuts
from visuomotor.circuits.saam.wiring import joined
from visuomotor.core.errors import InputError, unknown

# The model's activity has no unit. The electrode takes 1 for so many spikes a second.
PEAK_RATE = 100.0


class SAAM(Circuit):
    """Five neural fields, one a finger, that settle on a grasp of an object in an image.

    Each field has a neuron a pixel. Edges drive them, weight maps between the fields favour postures that the
    hand can take, and inhibition within a field leaves one place active. Optional grasp templates classify
    the posture, or impose an intention on it. On a whole image, only neurons that can fire are simulated.
    """

    name = "saam"
    citation = "Böhme 2011, The Selective Attention for Action Model, PhD thesis, University of Birmingham."
    Parameters = SAAMParameters

    def __init__(self, parameters: Any, seed: int) -> None:
        super().__init__(parameters, seed)
        small = parameters.small_field
        self.shape, self.spacing, self.templates = (small.rows, small.columns), small.spacing, small.templates
        self.is_on_images = False

    def on_images(self, shape: tuple[int, ...], templates: str = "none") -> Self:
        """For `grasp`: with a neuron for each pixel of images up to this shape, and these templates."""
        if templates not in TEMPLATE_SETS:
            raise unknown("template set", templates, TEMPLATE_SETS)
        if (small := self.parameters.small_field) != type(small)():
            raise InputError(
                "circuit.saam.small_field is for vm.to_brian2 and systems. On an image the fields take the "
                "image's size, and the templates and the intention come from the protocol."
            )
        sized = copy(self)
        sized.shape, sized.spacing, sized.templates, sized.is_on_images = (
            (shape[0], shape[1]),
            1,
            templates,
            True,
        )
        return sized

    @property
    def cells(self) -> range:
        """Of a field, row by row from the top left."""
        return range(self.shape[0] * self.shape[1])

    @property
    def template_names(self) -> list[str]:
        return list(TEMPLATE_SETS[self.templates].templates)

    def blueprint(self) -> Blueprint:
        parts = tuple(model.parts(len(self.cells), len(self.template_names)))
        maps = (*(f"{a}_to_{b}" for a, b in model.PROJECTIONS), *(f"{each}_to_matches" for each in FINGERS))
        # Euler's method loses the inhibition at about twice this step.
        clocks = {"step": self.parameters.dt / 10}
        return Blueprint(parts, clocks, speedups=(SentChanges(maps, self.parameters.news),))

    def with_constants(self) -> tuple[Blueprint, dict[str, float]]:
        blueprint, constants = super().with_constants()
        if self.is_on_images:
            shortcuts = Shortcuts(FINGERS, len(self.template_names), self.parameters.capacity)
            blueprint = replace(blueprint, speedups=(shortcuts,))
        return blueprint, constants

    def intending(self, intention: str) -> dict[str, Any]:
        """The state in which this template, or "none", is intended."""
        p, names, ahead = self.parameters, self.template_names, TEMPLATE_SETS[self.templates].intended
        if intention not in ("none", *names):
            raise unknown("intention", intention, names)
        share, top_down, z = p.anatomy_share, p.a_tpl, [ahead if n == intention else 1 - ahead for n in names]
        if intention == "none":
            share, top_down, z = 1.0, 0.0, [0.5]
        state = {f"{finger}.share": share for finger in FINGERS}
        state |= {f"{finger}.top_down": top_down for finger in FINGERS}
        return state | {"templates.q": p.s_tpl + logit(z) / p.m_tpl}

    def initial_state(self) -> dict[str, Any]:
        p = self.parameters
        state = {f"{finger}.w": weight for finger, weight in zip(FINGERS, p.input_weights, strict=True)}
        state |= self.intending(p.small_field.intention) | {"templates.gain": bool(self.template_names)}
        projections = self.blueprint().of_kind(Synapses)
        state |= {f"{part.name}.{end}": np.empty(0, int) for part in projections for end in "ij"}
        units = max(1, len(self.template_names))
        state["rivalry.i"], state["rivalry.j"] = np.indices((units, units)).reshape(2, -1)
        # On an image there are too many neurons to wire, and `grasp` wires those that can fire.
        return state if self.is_on_images else state | dict(self._wiring())

    def _wiring(self) -> Iterator[tuple[str, NDArray[Any]]]:
        def synapses(name: str, **columns: Any) -> Iterator[tuple[str, NDArray[Any]]]:
            return ((f"{name}.{column}", values) for column, values in columns.items())

        p, cells = self.parameters, np.array(self.cells)
        maps = pair_maps(p.model_copy(update={"hand_size": p.hand_size / self.spacing}), self.templates)
        match = np.arange(len(self.template_names) * len(FINGERS) * len(cells))
        template, field, neuron = np.unravel_index(match, (len(maps[0].weights), len(FINGERS), len(cells)))
        match_of = match.reshape(-1, len(FINGERS), len(cells))
        to_matches: list[list[Any]] = [[] for _ in FINGERS]
        pixels = [np.argwhere(np.ones(self.shape))] * len(FINGERS)
        for each, first, second, entry in joined(pixels, maps):
            weights = each.weights.reshape(len(each.weights), -1)[:, entry]
            T, U = weights[0], weights[1:]
            for a, b, i, j in (
                (each.first, each.second, first, second),
                (each.second, each.first, second, first),
            ):
                yield from synapses(f"{FINGERS[a]}_to_{FINGERS[b]}", i=i[T > 0], j=j[T > 0], T=T[T > 0])
                k, link = np.nonzero(U)
                to_matches[a].append((i[link], match_of[k, b, j[link]], U[k, link]))
        for number, finger in enumerate(FINGERS):
            i, j, U = map(np.concatenate, zip(*to_matches[number], strict=True))
            yield from synapses(f"{finger}_to_matches", i=i, j=j, U=U)
            yield from synapses(f"matches_to_{finger}", i=match[field == number], j=neuron[field == number])
            yield from synapses(f"{finger}_to_pool", i=cells, j=0 * cells)
        yield from synapses("matches_to_templates", i=match, j=template)

    def random_start(self, rng: np.random.Generator) -> dict[str, Any]:
        drawn = () if self.is_on_images else FINGERS
        return {f"{finger}.jitter": rng.normal(0, self.parameters.noise, len(self.cells)) for finger in drawn}

    def ports(self) -> dict[str, Port]:
        return {f"{each}_edges": Port(f"{each}.I", f"Edges that suit the {each}, 0 to 1") for each in FINGERS}

    def outputs(self) -> dict[str, Port]:
        kinds = {
            "total": ("A", "Total activity"),
            "placed": ("placed", "Neurons that have reached y_stop"),
            "energy": ("E", "The energy"),
        }
        return {
            f"{finger}_{kind}": Port(f"{finger}_pool.{variable}", f"{what} in the {finger} field")
            for kind, (variable, what) in kinds.items()
            for finger in FINGERS
        }

    def populations(self) -> dict[str, Population]:
        found = {each: Population(each, self.cells, f"The {each} field", "y", PEAK_RATE) for each in FINGERS}
        return found | {
            name: Population("templates", range(k, k + 1), f"The unit of the {name} template", "z", PEAK_RATE)
            for k, name in enumerate(self.template_names)
        }

    def fields(self, name: str) -> NDArray[np.float64] | None:
        """From the middle of the image."""
        if name.removesuffix("_edges") not in FINGERS:
            return None
        step = self.spacing / self.parameters.pixels_per_degree
        down, right = ((np.arange(length) - (length - 1) / 2) * step for length in self.shape)
        return np.stack(np.meshgrid(right, -down), axis=-1).reshape(-1, 2)

    def equations(self) -> dict[str, str]:
        """Parts with the same text share a listing."""
        headings: dict[str, list[str]] = {}
        for heading, text in super().equations().items():
            headings.setdefault(text, []).append(heading)
        return {", ".join(own): text for text, own in headings.items()}
