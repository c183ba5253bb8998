"""What the sysbench runners' options have in common."""

import math
from typing import Annotated

from pydantic import AfterValidator, Field

from benchreport.api import Count, Many

ThreadCounts = Annotated[Many[Count], Field(min_length=1), AfterValidator(lambda counts: sorted(set(counts)))]


def default_warmup(seconds: float) -> int:
    return min(math.ceil(seconds / 10), 30)
