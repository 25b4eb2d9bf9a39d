from . import gallery as gallery
from .figure import as_figure as as_figure
from .format import TraceError as TraceError
from .recording import record as record
from .rescoring import rescore as rescore
from .tables import as_csv as as_csv
from .tables import as_jsonl as as_jsonl
from .trace import Trace as Trace
