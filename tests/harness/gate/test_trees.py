"""Each side of the gate sees its own version of a file, however it is reached."""

import os
import sys
from types import SimpleNamespace

import pytest

from chainmark.gate import import_paths
from chainmark.gate.trees import Tree
from chainmark.workers import git
from scratch_repository import Repository


@pytest.fixture
def repository(tmp_path):
    made = Repository(tmp_path / "repository", {"lib/m.py": "old", ".gitignore": "ignored*\n"})
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/m.py").write_text("outside")
    (tmp_path / "alias").symlink_to(made.folder)
    (tmp_path / "outside/back.py").symlink_to(made.folder / "lib/m.py")
    return made


def link(repository, name, text):
    path = repository.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(text.format(repository.folder))


def sides(repository, commit="HEAD"):
    scratch = repository.folder.parent / "deep/scratch"
    return [Tree.make(side, repository.folder, each, scratch) for side, each in (("base", commit), ("head", None))]


def read(both, name):
    return [(tree.folder / name).read_text() for tree in both]


def test_links_of_every_kind_lead_to_the_sides_own_file(repository):
    own = {
        "absolute": "{}/lib/m.py",
        "a/relative": "../lib/m.py",
        "out-and-back": "../repository/lib/m.py",
        "by-alias": "{}/../alias/lib/m.py",
        "by-a-link-outside": "../outside/back.py",
        "chained": "{}/absolute",
        "ignored-link": "lib/m.py",
        "ignored/deep/link": "{}/lib/m.py",
    }
    for name, text in (own | {"folder": "{}/lib", "leaves": "../outside", "loop": "loop", "dangles": "/none"}).items():
        link(repository, name, text)
    repository.commit({"ignored/deep/data": "shared"})
    repository.write({"lib/m.py": "new"})
    link(repository, "untracked", "{}/lib/m.py")
    both = sides(repository)
    assert {name: read(both, name) for name in own} == {name: ["old", "new"] for name in own}
    assert (read(both, "folder/m.py"), read(both, "leaves/m.py")) == (["old", "new"], ["outside"] * 2)
    assert read(both, "ignored/deep/data") == ["shared"] * 2
    assert (both[1].folder / "untracked").resolve() == both[1].folder / "lib/m.py"
    assert (repository.folder / "ignored/deep/link").readlink() == repository.folder / "lib/m.py"


def test_a_link_that_changes_between_the_sides(repository, monkeypatch):
    link(repository, "current", "lib")
    link(repository, "m.py", "{}/current/m.py")
    link(repository, "was-link", "{}/../outside")
    repository.commit({"next/m.py": "next", "was-folder/m.py": "folder"})
    link(repository, "current", "next")
    (repository.folder / "was-link").unlink()
    repository.write({"was-link/m.py": "folder", "was-link/ignored": ""})
    repository.folder.joinpath("was-folder").rename(repository.folder / "moved")
    link(repository, "was-folder", "{}/lib")
    both = sides(repository)
    assert (read(both, "m.py"), read(both, "was-folder/m.py")) == (["old", "next"], ["folder", "old"])
    assert not (repository.folder.parent / "outside/ignored").is_symlink()
    monkeypatch.setattr("sys.path", [str(repository.folder / "current")])
    assert [([*tree.import_roots(repository.folder)][-1] / "m.py").read_text() for tree in both] == ["old", "next"]


def test_code_that_both_sides_share_is_not_counted_and_the_checkouts_is_refused(repository, monkeypatch):
    link(repository, "leaves", "../outside")
    repository.commit()
    base, _ = sides(repository)

    def loaded(name):
        monkeypatch.setitem(sys.modules, "planted", SimpleNamespace(__file__=str(base.folder / name)))
        return import_paths.loaded_from(base)

    assert (loaded("lib/m.py"), loaded("leaves/m.py")) == (["lib/m.py"], [])
    with pytest.raises(ValueError, match="imported from the checkout"):
        loaded("leaves/back.py")


@pytest.mark.parametrize("variables", [["GIT_INDEX_FILE"], ["GIT_DIR", "GIT_WORK_TREE"], ["GIT_OBJECT_DIRECTORY"]])
def test_a_submodule_with_links_under_a_hook(repository, monkeypatch, variables):
    inner = Repository(repository.folder / "inner", {"version": "old", ".gitignore": "data\n", "data": "shared"})
    link(inner, "up", "{}/../lib/m.py")
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{inner.commit()},inner")
    repository.commit()
    inner.commit({"version": "new"})
    repository.write({"lib/m.py": "new"})
    monkeypatch.chdir(repository.folder)
    values = {"GIT_INDEX_FILE": ".git/index", "GIT_DIR": ".git", "GIT_OBJECT_DIRECTORY": ".git/objects"}
    for name in variables:
        monkeypatch.setenv(name, str(repository.folder / values.get(name, "")))
    both = sides(repository)
    assert [read(both, f"inner/{name}") for name in ("version", "up", "data")] == [["old", "new"]] * 2 + [
        ["shared"] * 2
    ]
    assert not git.environment_without_repository().keys() & os.environ.keys() & {*variables}


def test_a_work_tree_whose_repository_is_named_by_the_environment(repository, monkeypatch, tmp_path):
    repository.write({"lib/m.py": "new"})
    monkeypatch.setenv("GIT_DIR", str((repository.folder / ".git").rename(tmp_path / "elsewhere")))
    monkeypatch.setenv("GIT_WORK_TREE", str(repository.folder))
    assert git.repository_root(repository.folder / "lib") == repository.folder
    assert read(sides(repository), "lib/m.py") == ["old", "new"]
