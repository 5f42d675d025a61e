from ._evaluate import evaluate as evaluate
from ._result import Result as Result
from .datasets import Dataset as Dataset
from .datasets import Sample as Sample
from .datasets import load_dataset as load_dataset
from .scoring import Lead as Lead
