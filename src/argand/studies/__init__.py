"""The two papers' experiments: settings as data, and one runner."""

from argand.studies.results import StudyResult
from argand.studies.runner import STUDIES, reproduce

__all__ = ["STUDIES", "StudyResult", "reproduce"]
