"""The names under `paretobot` that users' own objectives, controllers, algorithms and tasks are made from."""

from paretobot.controllers import Controller as Controller
from paretobot.controllers import Encoding as Encoding
from paretobot.controllers.stepwise import StepController as StepController
from paretobot.core.genome import Bits as Bits
from paretobot.core.genome import Reals as Reals
from paretobot.core.genome import Space as Space
from paretobot.core.ports import Motor as Motor
from paretobot.core.ports import Ports as Ports
from paretobot.core.ports import Sense as Sense
from paretobot.core.trace import Channel as Channel
from paretobot.core.trace import Ending as Ending
from paretobot.networks.brains import Brains as Brains
from paretobot.networks.network import Activation as Activation
from paretobot.networks.network import Network as Network
from paretobot.objectives import objective as objective
from paretobot.search import Algorithm as Algorithm
from paretobot.search import Feedback as Feedback
from paretobot.search import Search as Search
from paretobot.tasks import Simulator as Simulator
from paretobot.tasks import Task as Task
