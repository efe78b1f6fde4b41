from .analyzing import analyze as analyze
from .analyzing import analyze_module as analyze_module
from .certifying import certify as certify
from .demonstration import demo as demo
from .fitting import fit as fit
from .options import FitOptions as FitOptions
from .predicting import predict as predict
