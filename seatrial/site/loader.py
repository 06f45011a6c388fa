"""Finding a site file and what it extends, and making a Site of them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from seatrial.bundled import bundled
from seatrial.files import as_the_user_sees, state_home
from seatrial.schedulers.registry import DEFAULT
from seatrial.site.coverage import judge_coverage
from seatrial.site.model import Limits, Profile, Site, Target
from seatrial.site.modules import expand_patterns
from seatrial.site.parsing.file_text import read_text
from seatrial.site.parsing.grammar import site_rule
from seatrial.site.parsing.model_builder import ModelBuilder
from seatrial.site.parsing.overrides import apply_sets, apply_swaps
from seatrial.site.parsing.settings import SettingGroup, extend
from seatrial.site.parsing.settings_reader import SettingsReader
from seatrial.site.parsing.targets import TargetSource, build_targets
from seatrial.site.parsing.yaml_tree import YamlMapping, parse
from seatrial.site.problems import Place, Problems, SiteError, shown, suggestion
from seatrial.site.values import usable_workdir

MAX_EXTENDS = 16


def load_site(
    name_or_path: str | os.PathLike[str],
    *,
    sets: Iterable[str] = (),
    swaps: Iterable[str] = (),
    stacks: Iterable[str] = (),
) -> Site:
    """Read a site. `sets`, `swaps` and `stacks` hold the texts of --site-set, --site-swap and --site-stack.

    Raises SiteError with everything that is wrong. The site is judged whole, before `stacks` selects from it.
    """
    path = find_site(os.fspath(name_or_path))
    problems = Problems()
    variables: set[str] = set()
    site = apply_sets(_read_chain([path], problems, variables), sets, problems, variables)
    site = apply_swaps(site, swaps, problems)
    fields = ModelBuilder(problems).fields(
        site, site_rule(), skip=("node_types", "stacks", "sbatch", "checks", "scripts")
    )
    if not site.group("stacks").groups() and not site.group("scripts").groups() and not problems.faulty_keys():
        problems.stop(site.place, "a site needs `stacks` or `scripts`")
    sources = build_targets(site, problems)
    judge_coverage(site, sources, problems)
    workdir = as_the_user_sees(fields.get("workdir") or state_home() / "runs")
    try:
        usable_workdir(str(workdir / path.stem))
    except ValueError as error:
        problems.add(site.place_of("workdir"), f"cannot keep runs in {workdir / path.stem}: {error}")
    if not path.stem.strip("."):
        problems.add(site.place, "a site is named after its file, and this name cannot be a folder's")
    pass_env, profile = fields.get("pass_env", ()), fields.get("profile", "user")
    targets = _with_versions(sources, pass_env, profile, problems)
    selected, others = _select(targets, list(stacks), problems)
    tests = _own_tests(fields.get("tests", ()), site.place_of("tests"), problems)
    used = {target.node_type.name for target in targets}
    problems.raise_any()
    return Site(
        name=path.stem,
        path=as_the_user_sees(path),
        description=fields.get("description", ""),
        scheduler=fields.get("scheduler", DEFAULT),
        workdir=workdir,
        history=as_the_user_sees(fields.get("history") or state_home() / "history") / path.stem,
        pass_env=pass_env,
        profile=profile,
        limits=fields.get("limits", Limits()),
        targets=tuple(selected),
        other_targets=tuple(others),
        tests=tests,
        unused_node_types=tuple(name for name in site.group("node_types").groups() if name not in used),
        variables=tuple(sorted(variables)),
        metrics_file=Path(fields["metrics_file"]) if "metrics_file" in fields else None,
        **{
            key: fields[key] for key in ("signatures", "known", "sweep", "keep_runs", "notify", "pack") if key in fields
        },
    )


def find_site(name: str) -> Path:
    """Find a site's file: the path itself, else ./sites/NAME.yaml, else a bundled site."""
    folders = (Path("sites"), bundled("sites"))
    for path in (Path(os.path.expanduser(name)), *_named(name, folders)):
        if os.path.isfile(path):
            return path
    raise SiteError(f"no site {shown(name)}: not a file, nor in ./sites, nor bundled; {_nearest(name, folders)}")


def _named(name: str, folders: Iterable[Path]) -> list[Path]:
    return [folder / f"{name}{suffix}" for folder in folders for suffix in (".yaml", ".yml")]


def _nearest(name: str, folders: Iterable[Path]) -> str:
    for suffix in (".yaml", ".yml"):
        if os.path.isfile(name + suffix):
            return f"did you mean {name}{suffix}?"
    return suggestion(Path(name).stem, sorted({path.stem for folder in folders for path in folder.glob("*.y*ml")}))


def _read_chain(chain: list[Path], problems: Problems, variables: set[str]) -> SettingGroup:
    """Read the last file of the chain, and lay it over whatever it extends."""
    path = chain[-1]
    try:
        node = parse(read_text(path), str(path))
    except SiteError as error:
        raise SiteError(f"{problems}\n{error}".lstrip("\n")) from error
    place = Place(str(path), node.line if node else 1)
    if not isinstance(node, YamlMapping):
        problems.stop(
            place, f"{'is not `key: value` lines' if node else 'is empty'}; a site needs `stacks` or `scripts`"
        )
    folder = os.path.normpath(as_the_user_sees(path.parent))
    group = SettingsReader(str(path), folder, problems, variables).read(node, site_rule(), place)
    assert isinstance(group, SettingGroup)
    name = ModelBuilder(problems).value(group.entries.get("extends"), site_rule().fields["extends"])
    if not name:
        if "extends" in problems.faulty_keys():
            problems.raise_any()
        return group
    parent = _find_parent(name, path)
    place = group.place_of("extends")
    if parent is None:
        nearest = _nearest(name, (path.parent, bundled("sites")))
        problems.stop(place, f"no site {shown(name)} beside this file or bundled; {nearest}")
    if any(parent.samefile(earlier) for earlier in chain):
        problems.stop(place, f"goes round in a cycle: {' -> '.join(map(str, [*chain, parent]))}")
    if len(chain) >= MAX_EXTENDS:
        problems.stop(place, f"passes the limit of {MAX_EXTENDS} files that extend each other")
    return extend(_read_chain([*chain, parent], problems, variables), group)


def _find_parent(name: str, child: Path) -> Path | None:
    found = list(filter(os.path.isfile, (child.parent / name, *_named(name, (child.parent, bundled("sites"))))))
    # A site's own daint.yaml may extend the bundled daint.
    return next((path for path in found if not path.samefile(child)), found[0] if found else None)


def _own_tests(paths: Sequence[str], place: Place, problems: Problems) -> tuple[Path, ...]:
    for path in paths:
        if not os.path.exists(path):
            problems.add(place, f"there is no file or folder {path}")
        elif not os.path.isdir(path) and not path.endswith(".py"):
            problems.add(place, f"{path} is neither a folder nor a .py file; a program belongs under `scripts`")
        elif "[" in path or "::" in path:
            problems.add(place, f"pytest cannot take {path}, because it has [ or :: in it")
    return tuple(dict.fromkeys(map(Path, paths)))


def _with_versions(
    sources: Sequence[TargetSource], pass_env: Sequence[str], profile: Profile, problems: Problems
) -> list[Target]:
    """Repeat each target once for each version that its module patterns match."""
    targets: dict[str, Target] = {}
    versions = {}
    for each in sources:
        stack, first = each.target.stack, each.target.node_type.modules
        try:
            if (stack.name, first) not in versions:
                versions[stack.name, first] = expand_patterns(stack, first, pass_env, profile)
        except ValueError as error:
            problems.add(each.stack.place_of("modules"), str(error))
            versions[stack.name, first] = [stack]
        for version in versions[stack.name, first]:
            target = replace(each.target, stack=version)
            if target.id in targets:
                problems.add(each.stack.place, f"a module pattern makes a second stack {version.name}; rename one")
            targets[target.id] = target
    return list(targets.values())


def _select(targets: list[Target], wanted: list[str], problems: Problems) -> tuple[list[Target], list[Target]]:
    """Part the targets into those of the wanted stacks, and the others. With no name, all are wanted."""
    known = dict.fromkeys(name for target in targets for name in (target.stack.origin, target.stack.name) if name)
    for name in wanted:
        if name not in known:
            problems.add(Place("--site-stack", key=name), f"the site has no such stack; {suggestion(name, known)}")
    selected: list[Target] = []
    others: list[Target] = []
    for target in targets:
        is_wanted = not wanted or target.stack.origin in wanted or target.stack.name in wanted
        (selected if is_wanted else others).append(target)
    return selected, others
