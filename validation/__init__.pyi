from .results import Report as Report
from .results import Result as Result
from .results import Verdict as Verdict
