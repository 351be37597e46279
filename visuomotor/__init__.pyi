# The public names. Editors, `__init__.py` and the manual's API page all read this list.
from .circuits.blueprint import Blueprint as Blueprint
from .circuits.blueprint import Neurons as Neurons
from .circuits.blueprint import Synapses as Synapses
from .circuits.circuit import Circuit as Circuit
from .circuits.circuit import Observable as Observable
from .circuits.circuit import Population as Population
from .circuits.circuit import Port as Port
from .circuits.vision.disparity import disparity_map as disparity_map
from .commands.analyze import analyze as analyze
from .commands.catalogue import describe as describe
from .commands.catalogue import list as list
from .commands.compare import compare as compare
from .commands.compare import distances as distances
from .commands.fit import fit as fit
from .commands.learn import learn as learn
from .commands.run import run as run
from .commands.sweep import sweep as sweep
from .commands.validate import validate as validate
from .core.errors import InputError as InputError
from .core.errors import SimulationError as SimulationError
from .core.errors import VisuomotorError as VisuomotorError
from .core.parameters import param as param
from .protocols.runner.finding import Finding as Finding
from .protocols.runner.protocol import Protocol as Protocol
from .protocols.runner.registry import register as register
from .protocols.runner.trial_protocol import TrialProtocol as TrialProtocol
from .protocols.runner.trial_protocol import shuffled_conditions as shuffled_conditions
from .protocols.vision.looking import search as search
from .recordings.epochs import Epoch as Epoch
from .recordings.files import load as load
from .recordings.recording import Recording as Recording
from .recordings.saving import convert as convert
from .recordings.saving import save as save
from .storage.opening import open_result as open_result

__version__: str
