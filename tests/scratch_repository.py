import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]


class Repository:
    def __init__(self, folder, files=None):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "--quiet")
        if files:
            self.commit(files)

    @classmethod
    def of_this_project(cls, folder):
        """With the checkout's files as they stand, in one commit."""
        for name in ("implementations", "benchmarks"):
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        names = ("pyproject.toml", "asv.conf.json", "README.md", "LICENSE", ".gitignore")
        return cls(folder, {name: (ROOT / name).read_text() for name in names})

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *identity, *arguments], cwd=self.folder, text=True).strip()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write({name: text.replace(old, new)})

    def commit(self, files=None):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "change")
        return self.git("rev-parse", "HEAD")
