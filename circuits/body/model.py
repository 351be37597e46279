"""Eyes and an arm without muscles or mass. They go to a goal along a minimum-jerk path, or at a velocity."""

from typing import Any, ClassVar

from visuomotor.circuits.blueprint import Blueprint, Code, Neurons
from visuomotor.circuits.body.parameters import ELBOW_LIMITS, ArmParameters, EyesParameters, RestingLimb
from visuomotor.circuits.circuit import Circuit, Port
from visuomotor.core.parameters import SeededParameters

MOVEMENT = """
go : 1
duration : second
was_going : 1
starts : 1
steps : 1  # of the whole movement
left : 1  # those still to come
pull : hertz  # toward the goal
moving : 1
still : 1
"""
# With a share s of its time to come, a minimum-jerk movement has s³ (10 − 15 s + 6 s²) of its path to go.
TIMING = """
starts = int(go > 0.5) * (1 - was_going)
was_going = int(go > 0.5)
asked = duration + usual_duration * int(duration <= 0 * second)
steps = (1 - starts) * steps + starts * clip(floor(asked / dt + 0.5), 1, inf)
left = (1 - starts) * left + starts * steps
s = clip(left, 1, inf) / steps
s_next = clip(left - 1, 0, inf) / steps
kept = (s_next / s)**3 * (10 - 15 * s_next + 6 * s_next**2) / (10 - 15 * s + 6 * s**2)
pull = int(left > 0) * (1 - kept) / dt
left = clip(left - 1, 0, inf)
moving = int(left > 0)
still = 1 - moving
"""

# A cell each for version, elevation and vergence, in degrees.
GAZE = """
dangle/dt = pull * (aim - angle) + velocity : 1
goal : 1
aim : 1  # the goal as the saccade began
velocity : hertz
pull : hertz (linked)
starts : 1 (linked)
"""

# A cell each for x, y and z, in cm. The aim is where the commanded angles would put the hand.
HAND = f"""
dplace/dt = pull * (aim - place) + velocity : 1
aim = shoulder + int(i == 0) * out * sin(azimuth) + int(i == 1) * out * cos(azimuth) + int(i == 2) * up : 1
out = upper_arm * cos(elevation) + forearm * cos(elevation + bend) : 1
up = upper_arm * sin(elevation) + forearm * sin(elevation + bend) : 1
azimuth = goal0 * pi / 180 : 1
elevation = goal1 * pi / 180 : 1
bend = pi - clip(goal2, {ELBOW_LIMITS[0]}, {ELBOW_LIMITS[1]}) * pi / 180 : 1
velocity : hertz
pull : hertz (linked)
stretch : 1 (linked)
shoulder : 1 (constant)
"""
# A cell each for the shoulder's azimuth and elevation and the elbow's inner angle, in degrees.
JOINTS = """
goal : 1
angle : 1
stretch : 1  # the factor that brings the hand back within the elbow's stops
shortest : 1 (shared, constant)
longest : 1 (shared, constant)
"""
POSTURE = """
x = place0 - shoulder0
y = place1 - shoulder1
z = place2 - shoulder2
distance = sqrt(x**2 + y**2 + z**2) + 1e-12
span = clip(distance, shortest, longest)
stretch = span / distance
azimuth = 2 * arctan(x / (sqrt(x**2 + y**2) + y + 1e-12))
sag = arccos((upper_arm**2 + span**2 - forearm**2) / (2 * upper_arm * span))
elevation = arcsin(clip(z / distance, -1, 1)) - sag
elbow = arccos((upper_arm**2 + forearm**2 - span**2) / (2 * upper_arm * forearm))
angle = (int(i == 0) * azimuth + int(i == 1) * elevation + int(i == 2) * elbow) * 180 / pi
"""
LENGTHS = "upper_arm : 1 (shared, constant)\nforearm : 1 (shared, constant)\n"
AXES = range(3)

TIMER = Neurons("movement", 1, MOVEMENT, regularly=(Code(TIMING),))
TIMER_PORTS = {
    "go": Port("movement.go", "A movement to the goal starts when this rises above 0.5"),
    "duration": Port("movement.duration", "Seconds that it is to take; 0 for the usual time"),
}
MOVING = Port("movement.moving", "1 while a movement to the goal is under way, else 0")


class Eyes(Circuit):
    """Two eyes that make saccades to a goal, and that pursue and verge at a commanded velocity.

    A saccade keeps the goal that it had at its start. Gaze is version, elevation and vergence, in degrees.
    """

    name = "eyes"
    citation = "The path is that of Flash and Hogan 1985."
    Parameters = EyesParameters

    def blueprint(self) -> Blueprint:
        links = {"pull": "movement.pull", "starts": "movement.starts"}
        aiming = Code("aim += starts * (goal - aim)", order=1)
        gaze = Neurons("gaze", 3, GAZE, links=links, regularly=(aiming,))
        return Blueprint((TIMER, gaze), {"step": self.parameters.dt}, "float32")

    def initial_state(self) -> dict[str, Any]:
        return {"movement.steps": 1, "movement.still": 1, "gaze.angle": self.parameters.rest}

    def ports(self) -> dict[str, Port]:
        return {
            "goal": Port("gaze.goal", "The gaze that the next saccade is to reach"),
            **TIMER_PORTS,
            "pursuit": Port("gaze.velocity", "Of version and elevation, in degrees a second", range(2)),
            "vergence_velocity": Port(
                "gaze.velocity", "In degrees a second; positive converges", range(2, 3)
            ),
            "reset": Port("gaze.angle", "Puts the eyes at this gaze at once, as between trials"),
        }

    def outputs(self) -> dict[str, Port]:
        return {
            "gaze": Port("gaze.angle", "Version, elevation and vergence, in degrees"),
            "version_and_vergence": Port("gaze.angle", "As V6A's port `gaze` takes them", range(0, 3, 2)),
            "moving": MOVING,
            "fixating": Port("movement.still", "1 between saccades, else 0"),
        }


class Arm(Circuit):
    """An arm with three joints, whose hand goes straight to a commanded posture, or at a commanded velocity.

    A reach follows its goal if that changes on the way. The hand stays within the elbow's stops.
    """

    name = "arm"
    citation = Eyes.citation
    Parameters: ClassVar[type[SeededParameters]] = ArmParameters
    # A task's own measures, in place of those in the parameters.
    limb: RestingLimb | None = None

    def blueprint(self) -> Blueprint:
        def group(name: str, equations: str, code: Code, *vectors: str, **links: Any) -> Neurons:
            """Each cell sees all three cells of the `vectors`, as place0, place1 and so on."""
            seen = {f"{each.split('.')[1]}{axis}": (each, f"axis{axis}") for each in vectors for axis in AXES}
            lines = [f"{each} : 1 (linked)" for each in seen] + [
                f"axis{k} : integer (constant)" for k in AXES
            ]
            return Neurons(
                name, 3, equations + LENGTHS + "\n".join(lines), links=links | seen, regularly=(code,)
            )

        held = Code("place += (stretch - 1) * (place - shoulder)", "groups", 2)
        parts = (
            TIMER,
            group("hand", HAND, held, "joints.goal", pull="movement.pull", stretch="joints.stretch"),
            group("joints", JOINTS, Code(POSTURE, "groups", 1), "hand.place", "hand.shoulder"),
        )
        return Blueprint(parts, {"step": self.parameters.dt}, "float32")

    def initial_state(self) -> dict[str, Any]:
        limb = self.limb or self.parameters
        both = {"upper_arm": limb.upper_arm, "forearm": limb.forearm} | {f"axis{k}": k for k in AXES}
        return {
            **{f"{group}.{name}": value for group in ("hand", "joints") for name, value in both.items()},
            **dict.fromkeys(("joints.angle", "joints.goal"), limb.joint_angles(limb.home)),
            **dict(zip(("joints.shortest", "joints.longest"), limb.spans, strict=True)),
            "hand.shoulder": limb.shoulder,
            "hand.place": limb.home,
            "movement.steps": 1,
        }

    def ports(self) -> dict[str, Port]:
        return {
            "goal": Port("joints.goal", "The joint angles that a reach is to end with"),
            **TIMER_PORTS,
            "velocity": Port("hand.velocity", "Of the hand: right, ahead and up, in cm a second"),
            "reset": Port("hand.place", "Puts the hand at this place at once, as between trials"),
        }

    def outputs(self) -> dict[str, Port]:
        return {
            "joints": Port(
                "joints.angle", "Shoulder azimuth, shoulder elevation and elbow angle, in degrees"
            ),
            "hand": Port("hand.place", "Right, ahead and up from the point between the eyes, in cm"),
            "moving": MOVING,
        }
