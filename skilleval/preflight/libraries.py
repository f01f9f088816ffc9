"""The Python and npm packages that a skill's code uses, or that its text says to install."""

import posixpath
import re
import sys
from collections.abc import Iterator, Sequence

from skilleval.preflight.outline import Line
from skilleval.preflight.vocabulary import word_lists
from skilleval.skills.skill import Skill

_IMPORT = re.compile(
    r"^(?:import (\w+)[\w.]*(?: as \w+)?\s*(?:[,#]|$)|from (\w+)[\w.]* import )", re.MULTILINE
)
_REQUIRE = re.compile(
    r"""(?:\brequire\(|^import (?:[^'"\n]{1,200} from )?)['"]((?:@[\w.-]+/)?\w[\w.-]*)['"/]""", re.MULTILINE
)
_INSTALL = re.compile(r"\b(?:(pip3? install|uv add)|npm (?:install|i))((?: +[^\s`&|;#]+)+)")
_NAME = re.compile(r"""["']?((?:@[\w.-]+/)?[A-Za-z][\w-]*)(?:\[[\w,]+\])?(?:[=<>~@][\w.=<>,*^]*)?["']?""")
_READ_OF_A_SCRIPT = 20_000


def python_packages(skill: Skill, lines: Sequence[Line]) -> list[str]:
    """An import in an example counts only where it is of a package that the lists know."""
    own = {part.removesuffix(".py") for file in skill.files for part in file.path.split("/")}
    packages = {name: package for package, names in word_lists("python-imports").items() for name in names}
    examples = "\n".join(line.text for line in lines if line.language in ("python", "py"))
    imported = [name for name in _imports(examples) if name in packages]
    imported += [name for script in _scripts(skill, (".py",)) for name in _imports(script)]
    names = [
        packages.get(name, name)
        for name in imported
        if name not in own and name not in sys.stdlib_module_names
    ]
    return _distinct([*_installed(lines, with_pip=True), *names])


def npm_packages(skill: Skill, lines: Sequence[Line]) -> list[str]:
    names = [name for script in _scripts(skill, (".js", ".mjs", ".cjs")) for name in _REQUIRE.findall(script)]
    built_in = word_lists("lines")["node-modules"]
    return _distinct([*_installed(lines, with_pip=False), *(name for name in names if name not in built_in)])


def package_name(written: str) -> str:
    """Without its version or extras, in the one spelling that a registry treats its variants as."""
    found = _NAME.match(written)
    return (found[1] if found else written).lower().replace("_", "-")


def _distinct(names: Sequence[str]) -> list[str]:
    return sorted(set(map(package_name, names)))


def _scripts(skill: Skill, endings: tuple[str, ...]) -> Iterator[str]:
    for file in skill.files:
        is_test = posixpath.basename(file.path).startswith("test") or file.path.startswith(
            ("test", "assets/")
        )
        if file.path.endswith(endings) and not is_test:
            yield (file.text or "")[:_READ_OF_A_SCRIPT]


def _imports(code: str) -> list[str]:
    return [plain or source for plain, source in _IMPORT.findall(code)]


def _installed(lines: Sequence[Line], with_pip: bool) -> Iterator[str]:
    for line in lines:
        is_code = line.block or "`" in line.text
        for found in (
            _INSTALL.finditer(line.text)
            if is_code and ("pip" in line.text or "npm i" in line.text or "uv " in line.text)
            else ()
        ):
            words = found[2].split()
            if bool(found[1]) == with_pip and not {"-r", "-e"} & set(words):
                yield from (name[1] for word in words if (name := _NAME.fullmatch(word)))
