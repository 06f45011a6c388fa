"""What every part of the plugin knows of the run, in the controller and in xdist's workers alike."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path

from seatrial.jobs.run_folder import RunFolder
from seatrial.site.model import Site


@dataclass(frozen=True)
class Context:
    site: Site
    run_id: str
    run: RunFolder
    site_argument: str
    """A bundled site's name, or the file's absolute path."""
    overrides: tuple[str, ...]
    """The --site-set and --site-swap options, whole."""
    nightly: bool = False
    html_copy: Path | None = None

    def command(self, *arguments: str) -> str:
        """A command line that checks the same site, from any folder."""
        return shlex.join(["pytest", f"--site={self.site_argument}", *self.overrides, *arguments])
