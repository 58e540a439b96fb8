from .gp.model import GaussianProcess as GaussianProcess
from .jtm.model import JointTopicModel as JointTopicModel
