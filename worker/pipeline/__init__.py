"""Posts in, outcomes and cluster events out. The worker and `pdhp run` are two drivers of it."""

from worker.pipeline.core import Pipeline
from worker.pipeline.intake import Record
from worker.pipeline.output import Output

__all__ = ["Output", "Pipeline", "Record"]
