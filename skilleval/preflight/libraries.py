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
_TOLD_TO_USE = re.compile(r"(?<!not )(?<!n't )(?<!never )\b(?:use|using) [`*]*([\w-]+)")
_NAME = re.compile(r"""["']?((?:@[\w.-]+/)?[A-Za-z][\w-]*)(?:\[[\w,]+\])?(?:[=<>~@][\w.=<>,*^]*)?["']?""")
_READ_OF_A_SCRIPT = 20_000


def python_packages(skill: Skill, lines: Sequence[Line]) -> list[str]:
    """An import in an example, or a name after "use", counts only for a package that the lists know."""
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
    told = (name for line in lines if "us" in line.lowered for name in _TOLD_TO_USE.findall(line.lowered))
    names += [name for name in told if name in word_lists("python-imports") and name != "requests"]
    return _distinct([*_installed(lines, with_pip=True), *names])


def npm_packages(skill: Skill, lines: Sequence[Line]) -> list[str]:
    names = [name for script in _scripts(skill, (".js", ".mjs", ".cjs")) for name in _REQUIRE.findall(script)]
    examples = "\n".join(line.text for line in lines if line.language in ("javascript", "js"))
    names += [name for name in _REQUIRE.findall(examples) if name in word_lists("lines")["known-npm"]]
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
    commands = ("pip", "uv ") if with_pip else ("npm i",)
    texts = [line.text for line in lines if line.block or "`" in line.text]
    for text in texts if any(map("\n".join(texts).__contains__, commands)) else ():
        for found in _INSTALL.finditer(text):
            words = found[2].split()
            if bool(found[1]) == with_pip and not {"-r", "-e"} & set(words):
                yield from (name[1] for word in words if (name := _NAME.fullmatch(word)))
