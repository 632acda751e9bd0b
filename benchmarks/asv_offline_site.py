"""An asv plugin that makes the published site work without internet access.

asv's own pages load their scripts from CDNs. asv-tachyon's read the same data and bring all they need.
"""

import shutil
from importlib.resources import files
from pathlib import Path

from asv.publishing import OutputPublisher


class OfflineSite(OutputPublisher):
    name = "offline"
    button_label = description = ""

    @classmethod
    def publish(cls, conf, repo, benchmarks, graphs, revisions):
        site = Path(conf.html_dir)
        for page in (*site.glob("*.html"), *site.glob("*.js"), *site.glob("*.css")):
            page.unlink()
        shutil.copytree(files("asv_tachyon") / "static", site, dirs_exist_ok=True)
