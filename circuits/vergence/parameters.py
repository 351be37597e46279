"""The normalisation, teachers, steps and learning of the vergence controllers."""

from visuomotor.core.parameters import SeededParameters, param

GIBALDI = "Gibaldi et al. 2010"


class VergenceParameters(SeededParameters):
    dt: float = param(0.025, "Time between frames", unit="s", range=(0.005, 0.1))
    semisaturation: float = param(1e-4, "Energy added before V1 is normalised", range=(1e-12, 1))
    pool_share: float = param(
        0.2, "Share of a cell's divisor that comes from all orientations", range=(0, 1), source="fitted"
    )
    least_energy: float = param(3e-3, "Mean foveal energy below which the eyes hold still", range=(0, 1))
    disparity_range: float = param(
        1.5, "Δ: the largest disparity that the fine scale codes", unit="deg", range=(0.2, 6), source=GIBALDI
    )
    zero_threshold: float = param(0.58, "ZERO at which SHORT has half the say", range=(0, 2), source="fitted")
    switch_width: float = param(
        0.5, "Span of ZERO over which it takes over", range=(0.001, 2), source="fitted"
    )
    long_slope: float = param(
        0.7, "What LONG is taught for a small error, per Δ", range=(0.1, 5), source="fitted"
    )
    long_step: float = param(1.5, "Step for a LONG of 1", unit="deg", range=(0, 10), source="fitted")
    short_step: float = param(2.5, "Step for a SHORT of 1", unit="deg", range=(0, 10), source="fitted")
    network_step: float = param(
        1.5,
        "Largest step that the convolutional network is taught",
        unit="deg",
        range=(0.1, 10),
        source="fitted",
    )
    linear_step: float = param(
        1.2, "The same for the linear one", unit="deg", range=(0.1, 10), source="fitted"
    )
    linear_slope: float = param(1.8, "Its step over a small error", range=(0.1, 5), source="fitted")
    loop_gain: float = param(1.0, "Factor on every command", range=(0, 10))
    vergence_limits: tuple[float, float] = param(
        (0.5, 40), "Least and most that the eyes can converge", unit="deg", range=(0.1, 90)
    )
    hidden_cells: int = param(12, "Cells in the convolutional network's learned layer", range=(1, 200))
    samples: int = param(2600, "Stereo pairs learned from", range=(10, 50_000))
    passes: int = param(8, "Times that each is shown", range=(0, 1000))
    learning_rate: float = param(0.005, "At first; it falls evenly to 0", range=(0, 0.05), source="fitted")
    linear_share: float = param(
        0.3, "Factor on that rate for the linear cells", range=(0, 1), source="fitted"
    )
    weight_decay: float = param(0.003, "Ridge penalty on the weights from V1", range=(0, 10), source="fitted")
