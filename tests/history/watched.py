"""A site with a script and tests of its own, a notify command and a metrics file."""

import json
from datetime import datetime, timedelta, timezone
from xml.etree import ElementTree

from prometheus_client.parser import text_string_to_metric_families

from tests.support.own_checks import OwnChecks

BENCH = {
    "run": 'bash "$SEATRIAL_SITE_DIR/measure.sh" bench',
    "metrics": {"speed": {"pattern": r"speed (\S+)", "better": "higher"}},
}


class Watched(OwnChecks):
    def __init__(self, admin):
        self.inbox = admin.folder / "inbox"
        notify = ["sh", "-c", '{ echo "$$SEATRIAL_VERDICT"; cat; } >>"$0"', str(self.inbox)]
        super().__init__(admin, notify=notify, metrics_file="site.prom", scripts={"bench": BENCH})
        self._age = 5000

    def check(self, speed, *arguments, **options):
        """Run the bundled checks. A speed that is no number makes the script's check red, with no figure."""
        self.will_measure(bench=speed)
        return self.run(*arguments, paths=(), **options)

    def nightly(self, speed, *arguments, **options):
        return self.check(speed, "--site-nightly", *arguments, **options)

    def repeat(self, run, nights, **changes):
        """Replace a run's record with one for each of the next nights, long ago. Returns their files."""
        stored = self.history / f"{run.record['id']}.json"
        record, files = json.loads(stored.read_text()), []
        stored.unlink()
        for _ in range(nights):
            self._age -= 1
            started = datetime.now(timezone.utc) - timedelta(days=self._age)
            copy = record | {"id": f"{started:%Y%m%d-%H%M%S}-abcd", "started": started.isoformat()} | changes
            files.append(self.history / f"{copy['id']}.json")
            files[-1].write_text(json.dumps(copy))
        return files

    def news(self):
        """What the notify command got since the last look, the verdict first."""
        text = self.inbox.read_text() if self.inbox.exists() else ""
        self.inbox.unlink(missing_ok=True)
        return text

    def gauge(self, name):
        families = text_string_to_metric_families((self.admin.folder / "site.prom").read_text())
        return next((family.samples[0].value for family in families if family.name == f"seatrial_{name}"), None)


def run_warnings(run):
    """The run's own warnings, as JUnit has them."""
    found = ElementTree.parse(run.folder / "junit.xml").find("testsuite/properties/property[@name='warnings']")
    return "" if found is None else found.get("value")
