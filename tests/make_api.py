"""Writes docs/api.md from the package's signatures and the first sentences of its docstrings."""

import inspect
import re
from importlib import import_module
from pathlib import Path
from typing import NoReturn

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
INTRODUCTION = """# API

Every public name, as `tests/make_api.py` reads it from the package. `help()` has the whole of each
docstring, and the package has type annotations. A member that classes share is described once.
"""
# Each public module, and the page that explains it.
MODULES = {
    "warm": "guide.md",
    "warm.encode": "keys.md",
    "warm.sparse": "sparse.md",
    "warm.learn": "classifier.md",
    "warm.plots": "guide.md#plots",
    "warm.distributed": "distributed.md",
    "warm.experiments": "experiments.md#your-own-experiment",
    "warm.experiments.report": "experiments.md#the-report",
}
# The classes that most users meet come first, so that shared members are described under them.
FIRST = [
    *["PhaseVectorMemory", "HolographicMemory", "FrozenMemory", "Match", "Matches", "Store"],
    *["PhaseVector", "Field", "Codebook", "Encoder", "SparseVector"],
]
# Users get these from a call, and never construct them.
RETURNED_ONLY = {"Encoder", "FrozenMemory", "Store"}
OPERATORS = {
    "__getitem__": "x[i]",
    "__setitem__": "x[i] = v",
    "__delitem__": "del x[i]",
    "__contains__": "in",
    "__len__": "len",
    "__iter__": "for",
    "__enter__": "with",
    "__mul__": "*",
    "__truediv__": "/",
    "__add__": "+",
    "__sub__": "-",
    "__neg__": "-x",
    "__and__": "&",
    "__or__": "|",
    "__xor__": "^",
}


def signature(name, function):
    """Without `self` and annotations, whose spelling varies with the Python version."""
    parameters = inspect.signature(function).parameters.values()
    bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


def summary(thing):
    paragraph = " ".join((thing.__doc__ or "").strip().split("\n\n")[0].split())
    if inspect.isclass(thing) and paragraph.startswith(f"{thing.__name__}("):
        return ""  # what Python writes for a dataclass that has no docstring
    return re.split(r"(?<=\.) (?=[A-Z`\"])", paragraph)[0]


def table(rows):
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    lines = [f"| {name} | {text} |" for name, text in cells]
    return ["\n".join(["| Name | Meaning |", "|---|---|", *lines])] if rows else []


def own_members(cls):
    """The class that defines each member, leaving out what Python and scikit-learn define."""
    ours = [base for base in reversed(cls.__mro__) if base.__module__.startswith("warm")]
    members = {name: base for base in ours for name in vars(base)}
    fields = getattr(cls, "_fields", ()) or getattr(cls, "__dataclass_fields__", ())
    return {
        name: base
        for name, base in sorted(members.items())
        if name not in fields and not re.fullmatch(r"set_\w+_request", name)
    }


def only_refuses(method):
    return getattr(method, "__annotations__", {}).get("return") in (NoReturn, "NoReturn")


def class_section(name, cls, described):
    """`described` gives the class under which each member was first shown, and is added to."""
    if issubclass(cls, Exception):
        return [f"### {name}", f"A kind of `{cls.__base__.__name__}`. {summary(cls)}"]
    members, rows, plain, shared = own_members(cls), [], [], {}
    for member, base in members.items():
        thing = getattr(cls, member)
        if member.startswith("_"):
            continue
        if inspect.isdatadescriptor(thing) and not summary(thing):
            plain.append(member)
        elif (first := described.setdefault((base, member), name)) != name:
            shared.setdefault(first, []).append(member)
        elif callable(thing):
            is_static = isinstance(vars(base)[member], staticmethod | classmethod)
            called = f"{name}.{member}" if is_static else member
            rows.append((signature(called, thing), summary(thing)))
        elif inspect.isdatadescriptor(thing):
            rows.append((f"`{member}`", summary(thing)))
        else:
            plain.append(member)
    operators = [
        spelling
        for method, spelling in OPERATORS.items()
        if method in members and not only_refuses(getattr(cls, method))
    ]
    lists = {"Attributes": plain, "Operators": operators}
    lists |= {f"As in `{first}`": names for first, names in shared.items()}
    notes = [f"{title}: `{'`, `'.join(names)}`." for title, names in lists.items() if names]
    opening = f"{signature(name, cls)}\n\n" if name not in RETURNED_ONLY else ""
    return [f"### {name}", opening + " ".join([summary(cls), *notes]).strip(), *table(rows)]


def module_section(name, shown, described):
    module = import_module(name)
    # `open` is left out of __all__ only so that * does not hide the built-in.
    names = sorted({*module.__all__, "open"} if name == "warm" else module.__all__)
    things = {one: getattr(module, one) for one in names}
    classes = [one for one in names if inspect.isclass(things[one])]
    classes.sort(key=lambda one: FIRST.index(one) if one in FIRST else len(FIRST))
    functions = [one for one in names if callable(things[one]) and one not in classes]
    parts = [f"## {name}", f"See [{MODULES[name].partition('#')[0]}]({MODULES[name]})."]
    rows = [
        (signature(one, things[one]), summary(things[one]))
        if shown.setdefault(things[one], name) == name
        else (f"`{one}`", f"The same as `{shown[things[one]]}.{one}`.")
        for one in functions
    ]
    parts += table(rows)
    for one in classes:
        parts += class_section(one, things[one], described)
    return parts


def page():
    shown, described = {}, {}
    parts = [part for name in MODULES for part in module_section(name, shown, described)]
    return "\n".join([INTRODUCTION, "\n\n".join(parts), ""])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
