"""asv's benchmarks. The installed samplers are some other commit's; the case table is the checkout's."""

import os
from pathlib import Path

# Numba's disk cache outlives an uninstall, and does not notice a changed callee in another file.
if "ASV_COMMIT" in os.environ:
    os.environ["NUMBA_CACHE_DIR"] = str(Path(os.environ["ASV_ENV_DIR"], "numba-cache", os.environ["ASV_COMMIT"]))
