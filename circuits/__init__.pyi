# The shipped circuits. `registry.py` gives the name of each.
from .attention.model import AttentionLoop as AttentionLoop
from .body.model import Arm as Arm
from .body.model import Eyes as Eyes
from .contention_scheduling.model import ContentionScheduling as ContentionScheduling
from .landmark_observer.model import LandmarkObserver as LandmarkObserver
from .maps.model import BodyMaps as BodyMaps
from .maps.model import SaccadeMap as SaccadeMap
from .saam.circuit import SAAM as SAAM
from .v6a.model import V6A as V6A
from .vergence.model import VergenceControl as VergenceControl
from .working_memory.model import WorkingMemory as WorkingMemory
