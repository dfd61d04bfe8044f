"""Find the regular expressions in source files, and make texts that would stall them."""

import ast
import importlib
import re
from dataclasses import dataclass, is_dataclass
from itertools import product
from pathlib import Path
from re import _parser as sre

import pathjudge

PACKAGE = Path(pathjudge.__file__).parent
_METHODS = {"match", "fullmatch", "search", "findall", "finditer", "split", "sub", "subn"}
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)
_LETTERS = "a0 \n,.Aé_/\t\"'!-\x00"
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}


@dataclass(frozen=True)
class Use:
    file: str
    line: int
    pattern: re.Pattern | None
    """None if the source does not tell."""
    anchored: str | None
    """match or fullmatch, if it is never searched for."""

    def run(self, text):
        if isinstance(self.pattern.pattern, bytes):
            text = text.encode("latin-1", "replace")
        if self.anchored:
            return getattr(self.pattern, self.anchored)(text)
        return self.pattern.findall(text)


def find_patterns(root=PACKAGE):
    sources = {path: path.read_text("utf-8") for path in sorted(root.rglob("*.py"))}
    for path, source in sources.items():
        if re.search(r"(?m)^\s*from re import|^\s*import re as ", source):
            yield Use(path.relative_to(root).as_posix(), 1, None, None)
        if re.search(r"\bre\.", source):
            yield from _Module(root, path, sources).uses()


class _Module:
    """Works out a pattern from the source where it can, since some modules are slow to import."""

    def __init__(self, root, path, sources):
        self.file, self.sources = path.relative_to(root).as_posix(), sources
        self.name = ".".join([root.name, *path.relative_to(root).with_suffix("").parts])
        self.source, self.tree = sources[path], ast.parse(sources[path])
        self.nodes = list(ast.walk(self.tree))
        self.parent = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def uses(self):
        for call in self.nodes:
            match call:
                case ast.Call(ast.Attribute(ast.Name("re"), method)) if method in (
                    *_METHODS,
                    "compile",
                ):
                    flags = 0
                    for node in ast.walk(call):
                        if (
                            isinstance(node, ast.Attribute)
                            and node.attr in re.RegexFlag.__members__
                        ):
                            flags |= re.RegexFlag[node.attr]
                    methods = self._methods(call) if method == "compile" else {method}
                    anchored = (
                        min(methods) if methods and methods <= {"match", "fullmatch"} else None
                    )
                    texts = self._values(call.args[0]) if call.args else []
                    for pattern in [re.compile(text, flags) for text in texts] or [None]:
                        yield Use(self.file, call.lineno, pattern, anchored)

    def _methods(self, call):
        match self.parent[call]:
            case ast.Assign([ast.Name(name)]):
                users = [self.source] if name.startswith("_") else self.sources.values()
                users = [re.sub(r"(?m)^\s*from .*", "", text) for text in users if name in text]
                used = rf"\b{name}\b(?! = )\.?(\w*)"
                return {
                    method for text in users if name in text for method in re.findall(used, text)
                }
        return set()

    def _values(self, node):
        """Every text that an expression may stand for, or may hold."""
        match node:
            case ast.Constant(str() | bytes() as text):
                return [text]
            case ast.JoinedStr(parts):
                # What is filled in at run time is a name, and escaped.
                return list(map("".join, product(*(self._values(p) or ["name"] for p in parts))))
            case ast.BinOp(left, ast.Add(), right):
                sides = self._values(left) or ["name"], self._values(right) or ["name"]
                return [a + b for a, b in product(*sides)]
            case ast.FormattedValue(value) | ast.Subscript(value) | ast.Starred(value):
                return self._values(value)
            case ast.Tuple(parts) | ast.List(parts) | ast.Set(parts) | ast.Dict(_, parts):
                return list(dict.fromkeys(text for part in parts for text in self._values(part)))
            case ast.IfExp(_, one, other):
                return self._values(ast.Tuple([one, other]))
            case ast.Call(ast.Attribute(ast.Constant(str() as joint), "join"), [parts]):
                return [joint.join(self._values(parts) or ["name"])]
            case ast.Call(ast.Attribute(value, "items" | "values")):
                return self._values(value)
            case ast.Call(ast.Name("enumerate" | "reversed"), [value, *_]):
                return self._values(value)
            case ast.Name(name):
                return self._bound(name, node)
            case ast.Attribute(_, field):
                return self._fields(field)
        return []

    def _bound(self, name, scope):
        while scope := self.parent.get(scope):
            if not isinstance(scope, _SCOPES):
                continue
            if scope is not self.tree and name in [each.arg for each in scope.args.args]:
                return self._passed_to(scope.name)
            found = []
            for node in scope.body if scope is self.tree else ast.walk(scope):
                match node:
                    case (
                        ast.Assign([target], value)
                        | ast.AnnAssign(target, _, value)
                        | ast.For(target, value)
                        | ast.comprehension(target, value)
                    ) if _mentions(target, name):
                        found += [] if _mentions(value, name) else self._values(value)
                    case ast.ImportFrom(module, names) if name in [each.name for each in names]:
                        value = getattr(importlib.import_module(module), name)
                        found += [value] if isinstance(value, str | bytes) else []
            if found:
                return found
        return []

    def _passed_to(self, function):
        calls = [
            node
            for node in self.nodes
            if isinstance(node, ast.Call)
            and function in [getattr(each, "id", "") for each in (node.func, *node.args)]
        ]
        return [text for call in calls for each in call.args for text in self._values(each)]

    def _fields(self, field):
        """Of the constants of every module that makes this one's classes."""
        classes = [node.name for node in self.tree.body if isinstance(node, ast.ClassDef)]
        makers = [self.name] + [
            ".".join(["pathjudge", *path.relative_to(PACKAGE).with_suffix("").parts])
            for path, text in self.sources.items()
            if f"{field}=" in text and any(f"{name}(" in text for name in classes)
        ]
        found = []
        for maker in makers:
            for value in vars(importlib.import_module(maker)).values():
                members = list(value.values()) if isinstance(value, dict) else value
                for each in members if isinstance(members, list | tuple) else [value]:
                    text = getattr(each, field, "") if is_dataclass(each) else ""
                    found += [text] if text and isinstance(text, str) else []
        return list(dict.fromkeys(found))


def _mentions(node, name):
    return any(isinstance(each, ast.Name) and each.id == name for each in ast.walk(node))


def pumps(pattern):
    """Triples of a start, a piece to repeat, and an end.

    For each repetition in the pattern: the way to it and then its body over and over, or both
    over and over, as when an opening never closes. What follows it in the pattern is tried too.
    """
    found = set()

    def walk(items, before):
        """Returns a short text that the items match."""
        text, repeats = "", []
        for op, value in items:
            name, lead = str(op), before + text
            if name.endswith("REPEAT"):
                least, most, body = value
                once = walk(body, lead)
                if most > 1:
                    bodies = _letters(*body[0])[:4] if len(body) == 1 else []
                    repeats.append((lead, len(text) + least * len(once), bodies or [once]))
                text += once * least
            elif name == "BRANCH":
                text += [walk(branch, lead) for branch in value[1]][0]  # noqa: RUF015
            elif name in ("SUBPATTERN", "ATOMIC_GROUP"):
                text += walk(value[-1] if name == "SUBPATTERN" else value, lead)
            elif name.startswith("ASSERT"):
                seen = walk(value[1], lead)
                text += seen if name == "ASSERT" and value[0] < 0 else ""
            else:
                text += "".join(_letters(op, value)[:1])
        for lead, end, bodies in repeats:
            for body in bodies:
                found.update([(lead, body), ("", lead + body), ("", f"{lead}{body} ")])
                found.update((lead, body + text[end : end + size]) for size in (1, 2, 8))
        return text

    whole = walk(sre.parse(pattern.pattern, pattern.flags), "")
    # A repetition inside a group may be stalled by what follows the group.
    found |= {
        (lead, whole[len(lead) : len(lead) + size]) for lead, _ in found for size in (2, 4, 8)
    }
    return sorted((lead, piece, "\x00\n!") for lead, piece in found if piece)


def _letters(op, value):
    """Some that one part of a pattern accepts."""
    match str(op):
        case "LITERAL":
            return [chr(value)]
        case "NOT_LITERAL":
            return [letter for letter in _LETTERS if ord(letter) != value]
        case "ANY":
            return list(_LETTERS)
        case "RANGE":
            return [
                chr(code)
                for code in [*map(ord, _LETTERS), value[0]]
                if value[0] <= code <= value[1]
            ]
        case "CATEGORY":
            pattern = _CATEGORIES[str(value).rpartition("_")[2]]
            return [c for c in _LETTERS if bool(re.match(pattern, c)) != ("NOT" in str(value))]
        case "IN":
            listed = list(dict.fromkeys(letter for item in value for letter in _letters(*item)))
            negated = str(value[0][0]) == "NEGATE"
            return [letter for letter in _LETTERS if letter not in listed] if negated else listed
    return []
