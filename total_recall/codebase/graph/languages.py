"""What a source file says, and what differs between languages beside their files in queries/."""

import builtins
import re
import sys
from typing import Literal, NamedTuple

# The receiver of a call that is made on a variable or an expression.
UNKNOWN = "?"


class Language(NamedTuple):
    name: str
    endings: str
    # A module, and its function that gives the grammar.
    grammar: str
    queries: str
    # Calls stay within a family, whose members write imports alike.
    family: str
    # Whose definitions a file sees without naming them in an import.
    sees: Literal["itself", "its folder", "its includes", "everything"] = "itself"
    selves: tuple[str, ...] = ("this",)
    parent: str = "super"
    # Empty if it is named after its class.
    constructor: str = ""
    # Whether `run()` can mean `this.run()`, and the number of arguments picks among definitions.
    has_overloads: bool = False
    # The file that stands for its folder.
    index_files: tuple[str, ...] = ()
    # Names that the language provides, so that a call to them is not guessed to be ours.
    given: frozenset[str] = frozenset()
    # Likewise for imports: the first names of its standard library.
    library: frozenset[str] = frozenset()


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_JAVASCRIPT = Language(
    "javascript",
    ".js .jsx .mjs .cjs",
    "tree_sitter_javascript.language",
    "ecmascript javascript jsx",
    "javascript",
    constructor="constructor",
    index_files=("index",),
    given=_names(
        """Array Boolean Buffer Date Error JSON Map Math Number Object Promise Reflect RegExp Set
        String Symbol URL console document fetch parseInt process require setTimeout"""
    ),
    library=_names("assert buffer crypto events fs http https net os path stream url util zlib"),
)
_C = Language("c", ".c .h", "tree_sitter_c.language", "c", "c", "its includes", (), "")

LANGUAGES = {
    "python": Language(
        "python",
        ".py .pyi",
        "tree_sitter_python.language",
        "python",
        "python",
        selves=("self", "cls"),
        constructor="__init__",
        index_files=("__init__",),
        given=frozenset(dir(builtins)),
        library=sys.stdlib_module_names,
    ),
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT._replace(
        name="typescript",
        endings=".ts .mts .cts",
        grammar="tree_sitter_typescript.language_typescript",
        queries="ecmascript typescript",
    ),
    "tsx": _JAVASCRIPT._replace(
        name="typescript",
        endings=".tsx",
        grammar="tree_sitter_typescript.language_tsx",
        queries="ecmascript typescript jsx",
    ),
    "go": Language(
        "go",
        ".go",
        "tree_sitter_go.language",
        "go",
        "go",
        "its folder",
        parent="",
        given=_names("append close copy delete len make max min new"),
        library=_names("bytes context encoding errors fmt io log net os path strings sync time"),
    ),
    "rust": Language(
        "rust",
        ".rs",
        "tree_sitter_rust.language",
        "rust",
        "rust",
        selves=("self", "Self"),
        parent="",
        index_files=("mod", "lib", "main"),
        given=_names("Err Ok Some core drop std"),
        library=_names("alloc core std"),
    ),
    "java": Language(
        "java",
        ".java",
        "tree_sitter_java.language",
        "java",
        "java",
        "everything",
        has_overloads=True,
        given=_names("Integer Long Math String System"),
        library=_names("java javax"),
    ),
    "c": _C,
    "cpp": _C._replace(
        name="cpp",
        endings=".cc .cpp .cxx .hh .hpp .hxx",
        grammar="tree_sitter_cpp.language",
        queries="c cpp",
        selves=("this",),
        has_overloads=True,
        given=_names("std"),
    ),
    "csharp": Language(
        "csharp",
        ".cs",
        "tree_sitter_c_sharp.language",
        "csharp",
        "csharp",
        "everything",
        parent="base",
        has_overloads=True,
        given=_names("Console Math String System Task nameof"),
        library=_names("Microsoft System"),
    ),
}
BY_ENDING = {ending: key for key, row in LANGUAGES.items() for ending in row.endings.split()}
NAMES = tuple(dict.fromkeys(row.name for row in LANGUAGES.values()))

TYPES = ("class", "struct", "interface", "enum", "type")
KINDS = ("function", "method", "property", "macro", "module", *TYPES)


def language_of(path: str, text: str) -> str:
    """A key of LANGUAGES. C and C++ share an ending, so there the text decides."""
    ending = path[path.rfind(".") :].lower()
    if ending == ".h" and re.search(r"(?m)^[ \t]*(?:class |namespace |template ?<)|\w::\w", text):
        return "cpp"
    return BY_ENDING[ending]


class Symbol(NamedTuple):
    """Each file has one of the kind "file", without a name, for the calls at its top level."""

    file: int
    id: str
    name: str
    # With dots, in every language.
    qualified: str
    kind: str
    line: int
    end_line: int
    signature: str = ""
    # Defined inside a function.
    is_local: bool = False
    bases: str = ""
    fewest_arguments: int = 0
    most_arguments: int = 0


class Import(NamedTuple):
    """Gives `member` of `module` the name `alias`. Either of the two may be empty."""

    file: int
    scope: str
    # "*" opens all of it, and "" names nothing.
    alias: str
    module: str
    member: str


class Call(NamedTuple):
    file: int
    caller: str
    # The caller's qualified name, or that of a namespace inside it.
    scope: str
    # Dotted names. It ends in "::" if the language says that it is no variable.
    receiver: str
    name: str
    # -1 if they were not counted.
    arguments: int
    is_macro: bool
    line: int


def join(*names: str) -> str:
    return ".".join(filter(None, names))


def outer(qualified: str) -> str:
    return qualified.rpartition(".")[0]


def last(qualified: str) -> str:
    return qualified.rpartition(".")[2]
