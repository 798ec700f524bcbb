"""Whether the two sides of each file's equation agree, by Math-Verify."""

import sys
from pathlib import Path

from math_verify import parse, verify

verdicts = []
for name in sys.argv[1:]:
    left, right = (parse(f"${side}$") for side in Path(name).read_text().strip().split("="))
    verdicts.append(verify(left, right))
print(verdicts)
