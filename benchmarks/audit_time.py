"""`wastebench audit` with embeddings cached, beside CleanVision, each as a whole command.

python benchmarks/audit_time.py FOLDER
"""

import sys
from pathlib import Path

from timing import machine, scratch, timed

WASTEBENCH = [sys.executable, "-m", "wastebench"]
CLEANVISION = "import sys, cleanvision; cleanvision.Imagelab(data_path=sys.argv[1]).find_issues()"


def main(folder: Path) -> None:
    print(machine())
    with scratch() as environment:
        # The first dataset fills the cache, and the second has had no audit yet.
        for name in ("first", "second"):
            timed([*WASTEBENCH, "ingest", folder, "--name", name], environment)
            ours = timed([*WASTEBENCH, "audit", name], environment)
        theirs = timed([sys.executable, "-c", CLEANVISION, folder], environment)
    print(f"wastebench audit {ours.seconds:5.1f} s\nCleanVision      {theirs.seconds:5.1f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
