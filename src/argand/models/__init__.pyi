from .baselines import ASKL as ASKL
from .baselines import DCN as DCN
from .baselines import DSKN as DSKN
from .baselines import SRFF as SRFF
from .complex_networks import ComplexCNN as ComplexCNN
from .complex_networks import ComplexMLP as ComplexMLP
from .cosnet import CosCNet as CosCNet
from .cosnet import CosNet as CosNet
