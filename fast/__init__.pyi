from .gp.model import GaussianProcess as GaussianProcess
from .gp.regressor import GaussianProcessRegressor as GaussianProcessRegressor
from .jtm.model import JointTopicModel as JointTopicModel
