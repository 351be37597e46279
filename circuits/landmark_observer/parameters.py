"""The observer's parameters. The paper gives no values."""

from visuomotor.core.parameters import SeededParameters, param


class ObserverParameters(SeededParameters):
    relevant_sd: float = param(
        2.5, "Noise of a landmark that could be a target", unit="cm", range=(0.05, 100)
    )
    irrelevant_sd: float = param(8.0, "Noise of any other landmark", unit="cm", range=(0.05, 100))
    shared_sd: float = param(2.5, "Noise that all landmarks share", unit="cm", range=(0, 100))
    egocentric_sd: float = param(3.0, "Noise of egocentric memory", unit="cm", range=(0.05, 100))
    prior_same: float = param(0.5, "Prior chance that the scene is the same", range=(0, 1))
    triangles: int = param(6, "dlc: triangles kept", range=(1, 50))
    triangle_sd: float = param(
        1.0, "dlc: noise of a triangle's own", unit="cm", range=(0.05, 100), source="fitted"
    )
    distance_noise: float = param(
        0.3, "dlc: its further noise for each cm from the target", range=(0, 10), source="fitted"
    )
    motor_sd: float = param(0.0, "Noise of the movement itself", unit="cm", range=(0, 100))
    motor_bias: float = param(0.0, "Constant error of the movement, rightward", unit="cm", range=(-100, 100))
