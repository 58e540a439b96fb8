from . import fast as fast
from . import inputs as inputs
from . import reference as reference
from . import validation as validation
from .inputs import kernels as kernels
from .inputs.corpus import Corpus as Corpus
from .inputs.errors import InputError as InputError
