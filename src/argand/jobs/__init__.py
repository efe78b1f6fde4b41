"""What each command does, as a function that returns a printable result."""

import lazy_loader

# The command line lists these jobs' options without paying for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
