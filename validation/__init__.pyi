from .api import check as check
from .power import measure_power as measure_power
from .protocol.messages import ProgramError as ProgramError
from .pytest_plugin import as_tests as as_tests
from .results import Report as Report
from .results import Result as Result
from .results import Verdict as Verdict
from .selfcheck import validate as validate
