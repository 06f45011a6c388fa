"""Building the model's objects from settings that have been layered for each target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from seatrial.site.checks import Check, Checks, Section
from seatrial.site.parsing.grammar import ListOf, MapOf, Rule, SectionRule, section_rule
from seatrial.site.parsing.settings import Setting, SettingGroup, forced_keys, is_null, layer
from seatrial.site.problems import Problems

S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class ModelBuilder:
    """Builds the model from settings. Whatever is faulty is noted and left out, so that the rest can be judged."""

    problems: Problems

    def value(self, entry: Setting | SettingGroup | None, rule: Rule) -> Any:
        """Build the value of one entry. None for an entry that is absent, null or faulty."""
        if isinstance(entry, SettingGroup):
            if isinstance(rule, MapOf):
                found = {key: self.value(inner, rule.value) for key, inner in entry.entries.items()}
                return {key: value for key, value in found.items() if value is not None}
            assert isinstance(rule, SectionRule) and rule.model
            return self.section(rule.model, entry)
        if entry is None:
            return None
        if entry.problem:
            self.problems.add(entry.place, entry.problem)
        if entry.value and isinstance(rule, ListOf) and isinstance(rule.item, SectionRule):
            return tuple(filter(None, (self.value(item, rule.item) for item in entry.value)))
        return entry.value

    def fields(self, group: SettingGroup, rule: SectionRule, *, skip: tuple[str, ...] = ()) -> dict[str, Any]:
        keys = (key for key in group.entries if key in rule.fields and key not in skip)
        found = {key: self.value(group.entries[key], rule.fields[key]) for key in keys}
        return {key: value for key, value in found.items() if value is not None}

    def section(self, model: type[S], group: SettingGroup, **given: Any) -> S | None:
        rule = section_rule(model)
        fields = self.fields(group, rule, skip=tuple(given))
        missing = [key for key in rule.required if key not in fields]
        for key in missing:
            if key not in group.entries or is_null(group.entries[key]):
                self.problems.add(group.place, f"needs the key `{key}`")
        return None if missing else model(**fields, **given)

    def sbatch(self, group: SettingGroup) -> dict[str, str | bool]:
        """Build a target's sbatch options."""
        return {key: value for key, value in self.own_sbatch(group, SettingGroup(group.place)).items() if value}

    def own_sbatch(self, group: SettingGroup, target: SettingGroup) -> dict[str, str | bool]:
        """Build what a check or script changes in its target's sbatch options."""
        overruled = forced_keys(target) - forced_keys(group) if group.entries else set()
        rule = section_rule(Check).fields["sbatch"]
        own = {key: self.value(entry, rule) or False for key, entry in group.without(*overruled).entries.items()}
        return {key: value for key, value in own.items() if value or key in target.entries}

    def checks(self, group: SettingGroup, sbatch: SettingGroup) -> Checks:
        found: dict[str, Any] = {}
        for name, entry in group.entries.items():
            rule = section_rule(Checks).fields[name]
            assert isinstance(rule, SectionRule) and rule.model and issubclass(rule.model, Check)
            if isinstance(entry, SettingGroup):
                found[name] = self._check(rule.model, entry, sbatch)
        return Checks(**found)

    def _check(self, model: type[Check], group: SettingGroup, sbatch: SettingGroup) -> Check:
        enabled = self._enabled(group)
        if not enabled:
            # Nothing else of it is used, so a variable that it names need not be set.
            return model(enabled=False)
        inherited = group.without("variants", "enabled")
        variants = {
            name: self._check(model, layer(inherited, own), sbatch)
            for name, own in group.group("variants").groups().items()
        }
        # Likewise for a setting that every variant replaces.
        settings = inherited.without(*_faulty(inherited)) if variants else inherited
        own_sbatch = self.own_sbatch(group.group("sbatch"), sbatch)
        return self.section(model, settings, enabled=True, variants=variants, sbatch=own_sbatch) or model()

    def _enabled(self, group: SettingGroup) -> bool:
        return self.value(group.entries.get("enabled"), section_rule(Check).fields["enabled"]) is not False


def _faulty(group: SettingGroup) -> list[str]:
    return [key for key, entry in group.entries.items() if isinstance(entry, Setting) and entry.problem]
