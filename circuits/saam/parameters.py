"""SAAM's parameters, under the thesis's names. It gives time no unit; here that is the second."""

from typing import Literal

from visuomotor.core.parameters import Parameters, SeededParameters, param

THESIS = "Böhme 2011"


class SmallField(Parameters):
    """The fields outside `grasp`, with every neuron simulated: for `vm.to_brian2` and for systems."""

    rows: int = param(24, "Small field: rows of neurons", range=(1, 256), source="setting")
    columns: int = param(32, "Small field: columns of neurons", range=(1, 256), source="setting")
    spacing: float = param(8.0, "Small field: model pixels between neurons", range=(1, 16), source="setting")
    templates: Literal["none", "shapes", "tools"] = param("none", "Small field: its templates", source=THESIS)
    intention: str = param("none", "Small field: the template that is intended", source=THESIS)


class SAAMParameters(SeededParameters):
    hand: Literal["right", "left"] = param("right", "Which hand; the thumb is below in both", source=THESIS)
    hand_size: float = param(
        1.0, "Factor on every reach; at 1 the hand opens to 190 model pixels", range=(0.2, 3)
    )
    pixels_per_degree: float = param(
        20.0, "Model pixels to a degree, which only places the electrode and perturbations", range=(0.1, 1000)
    )

    vertical: float = param(0.61, "Weight of upright edges for the fingers", range=(0, 2), source=THESIS)
    noise: float = param(1e-9, "Spread of the input, which breaks ties", range=(1e-10, 0.01))

    a_exc: float = param(0.4, "Weight of the anatomical constraint", range=(0, 10), source=THESIS)
    a_inh: float = param(3.3, "Weight of the one-place-a-finger constraint", range=(0.1, 50), source=THESIS)
    a_inp: float = param(13.0, "Weight of the geometrical constraint", range=(1, 100), source=THESIS)
    input_weights: tuple[float, float, float, float, float] = param(
        (4, 2, 3, 3, 2), "Weight of each field's input, thumb to little", range=(0.1, 20), source=THESIS
    )
    tau: float = param(0.7, "Time constant of the fields", unit="s", range=(0.05, 10), source=THESIS)
    m: float = param(80.0, "Steepness of their sigmoid", range=(30, 300), source=THESIS)
    s: float = param(1.0, "Its midpoint", range=(0.8, 5), source=THESIS)
    map_floor: float = param(0.5, "Δ: pedestal of an anatomical map", range=(0, 10), source=THESIS)
    map_sigma: float = param(0.5, "Width of its Gaussian; the outline is at 1", range=(0.1, 5), source=THESIS)
    y_stop: float = param(0.995, "Activity at which a finger is placed", range=(0.5, 0.9999), source=THESIS)
    t_max: float = param(
        4.0, "Time after which a trial is given up", unit="s", range=(0.01, 60), source=THESIS
    )

    a_exc_tpl: float = param(0.002, "Weight of a template's match", range=(0, 1), source=THESIS)
    a_inh_tpl: float = param(6.0, "Competition between templates", range=(0, 20), source=THESIS)
    tau_tpl: float = param(6.0, "Time constant of the templates", unit="s", range=(1, 100), source=THESIS)
    m_tpl: float = param(300.0, "Steepness of their sigmoid", range=(10, 600), source=THESIS)
    s_tpl: float = param(0.3, "Its midpoint", range=(0.01, 5), source=THESIS)
    template_sigma: float = param(0.3, "Width of a template map's Gaussian", range=(0.1, 5), source=THESIS)
    z_stop: float = param(0.999, "Activity at which a template wins", range=(0.8, 0.99999), source=THESIS)
    a_tpl: float = param(
        2.0, "Feedback from the templates under an intention; 4 in the thesis", range=(0, 10), source="fitted"
    )
    anatomy_share: float = param(
        0.3, "Factor on the anatomical maps under an intention", range=(0, 1), source=THESIS
    )

    dt: float = param(
        0.001,
        "Time step; down to a tenth of it while the fields ignite",
        unit="s",
        range=(1e-5, 0.002),
        source="setting",
    )
    news: float = param(1e-4, "Least change of activity that is passed on", range=(0, 1e-3), source="setting")
    capacity: int = param(
        65_536,
        "Most neurons simulated, about 4,000 an object; another value compiles anew",
        range=(1000, 1_000_000),
        source="setting",
    )
    small_field: SmallField = SmallField()
