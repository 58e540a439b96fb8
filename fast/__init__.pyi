from .gp.model import GaussianProcess as GaussianProcess
from .gp.regressor import GaussianProcessRegressor as GaussianProcessRegressor
from .jtm.model import JointTopicModel as JointTopicModel
from .jtm.model import TopicFit as TopicFit
from .jtm.selection import compare_n_topics as compare_n_topics
from .jtm.state import State as State
