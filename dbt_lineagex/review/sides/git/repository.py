"""Find commits and read their objects."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dbt_lineagex.data.errors import InputError

_DEEPEN = "run `git fetch --unshallow`, or in GitHub Actions set `fetch-depth: 0` on the checkout step"


def _run(folder: Path, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # Under a git hook these name the repository relative to a folder that we are no longer in.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
    env.update(GIT_OPTIONAL_LOCKS="0", LC_ALL="C")
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, input=feed, capture_output=True, env=env, check=False)
    except OSError:
        raise InputError("git isn't on the PATH; install it, or compare with `--base DIR`.") from None


def _complaint(result: subprocess.CompletedProcess[bytes]) -> str:
    return result.stderr.decode(errors="replace").strip().removeprefix("fatal: ")


@dataclass(frozen=True)
class Repository:
    root: Path

    @classmethod
    def holding(cls, path: Path) -> Repository:
        """The repository that this file or folder is in, or would be in if it existed."""
        folder = next(each for each in (path, *path.parents) if each.is_dir())
        result = _run(folder, "rev-parse", "--show-toplevel")
        if result.returncode == 0:
            return cls(Path(os.fsdecode(result.stdout.rstrip(b"\r\n"))).resolve())
        if b"not a git repository" in result.stderr:
            raise InputError(
                f"{folder} isn't in a git repository; run this in a clone, or compare with saved"
                " artefacts: `--base DIR`."
            )
        raise InputError(f"git can't read {folder}: {_complaint(result)}")

    def commit(self, ref: str) -> str:
        if commit := self.find(ref):
            return commit
        if ".." in ref:
            remedy = "give one ref to compare from its merge base, or two with a space between them"
        elif self.find(f"origin/{ref}"):
            remedy = f"did you mean origin/{ref}?"
        elif self._is_shallow():
            remedy = f"this is a shallow clone, so {_DEEPEN}"
        else:
            remedy = "check the name with `git branch --all`, or get it with `git fetch`"
        raise InputError(f"git knows no commit {ref!r}; {remedy}{'' if remedy.endswith('?') else '.'}")

    def merge_base(self, ref: str) -> str:
        """The commit at which the working tree's branch forked from `ref`."""
        theirs = self.commit(ref)
        # In the middle of a merge the working tree already holds both parents.
        ours = [commit for name in ("HEAD", "MERGE_HEAD") if (commit := self.find(name))]
        result = _run(self.root, "merge-base", theirs, *ours)
        if result.returncode == 0:
            return result.stdout.decode().strip()
        if self._is_shallow():
            raise InputError(f"This shallow clone lacks the commit where HEAD left {ref}; {_DEEPEN}.")
        raise InputError(f"HEAD and {ref} share no history; compare them exactly: `diff {ref} HEAD`.")

    def entries(self, commit: str) -> Iterator[tuple[str, str, str]]:
        """The (path, mode, object id) of every file, link and submodule in a commit."""
        for record in self._records("ls-tree", "-r", "-z", "--full-tree", commit):
            about, _, path = record.partition("\t")
            mode, _, object_id = about.split()
            yield path, mode, object_id

    def ignored(self) -> list[str]:
        """The files and whole folders in the working tree that git ignores."""
        return self._records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")

    def ignores(self, path: Path) -> bool:
        return _run(self.root, "check-ignore", "--quiet", "--", str(path)).returncode == 0

    def blobs(self, object_ids: Sequence[str]) -> dict[str, bytes]:
        wanted = "".join(f"{each}\n" for each in object_ids)
        stream = self._output("cat-file", "--batch", feed=wanted.encode())
        blobs, start = {}, 0
        for object_id in object_ids:
            end = stream.index(b"\n", start)
            size = stream[start:end].split()[-1]
            if not size.isdigit():
                raise InputError(f"{self.root} lacks the git object {object_id}; run `git fetch --refetch`.")
            start = end + 1 + int(size) + 1
            blobs[object_id] = stream[end + 1 : start - 1]
        return blobs

    def find(self, ref: str) -> str:
        """The id of the commit, or "" if there is none."""
        result = _run(self.root, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        found = result.stdout.decode().strip()
        return found if result.returncode == 0 and found.isalnum() else ""

    def _is_shallow(self) -> bool:
        return self._output("rev-parse", "--is-shallow-repository").strip() == b"true"

    def _records(self, *arguments: str) -> list[str]:
        return [os.fsdecode(record) for record in self._output(*arguments).split(b"\0") if record]

    def _output(self, *arguments: str, feed: bytes = b"") -> bytes:
        result = _run(self.root, *arguments, feed=feed)
        if result.returncode:
            raise InputError(f"`git {arguments[0]}` failed in {self.root}: {_complaint(result)}")
        return result.stdout
