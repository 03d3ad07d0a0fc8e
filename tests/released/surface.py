"""What a program can call, described as JSON, and the differences that would break one."""

import importlib
import inspect
import json

import click

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIABLE = ("VAR_POSITIONAL", "VAR_KEYWORD")


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)


def parameters(function):
    """Each as "name KIND" or "name KIND default"."""
    found = []
    for p in inspect.signature(function).parameters.values():
        default = "<callable>" if callable(p.default) else repr(p.default)
        if p.name != "self":
            found.append(f"{p.name} {p.kind.name}" + f" {default}" * (p.default is not p.empty))
    return found


def parameter_breaks(released, today):
    before, after = ([[*p.split(" ", 2), None][:3] for p in each] for each in (released, today))
    places = {name: place for place, (name, _, _) in enumerate(after)}
    for place, (name, kind, default) in enumerate(before):
        if kind in VARIABLE:
            if kind not in [new_kind for _, new_kind, _ in after]:
                yield f"*{name} is gone"
        elif name not in places:
            yield f"{name} is gone"
        else:
            _, new_kind, new_default = after[places[name]]
            if new_kind not in (kind, "POSITIONAL_OR_KEYWORD"):
                yield f"{name} became {new_kind}"
            if kind in POSITIONAL and places[name] != place:
                yield f"{name} has moved"
            if default not in (None, new_default):
                yield f"the default of {name} went from {default} to {new_default}"
    known = {name for name, _, _ in before}
    for name, kind, default in after:
        if name not in known and default is None and kind not in VARIABLE:
            yield f"{name} is new and required"


def declared(cls):
    """The names that a class and its bases in handful define or annotate."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("handful")]
    return {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}


def describe(thing):
    if not inspect.isclass(thing):
        return {"parameters": parameters(thing)} if callable(thing) else {}
    # scikit-learn generates the set_*_request methods, and they vary with its version.
    names = {n for n in declared(thing) if not n.startswith("_") and not n.endswith("_request")}
    names |= {n for n in ("__iter__", "__len__", "__call__") if n in declared(thing)}
    methods = {n for n in names if inspect.isroutine(getattr(thing, n, None))}
    methods = {n for n in methods if callable(getattr(thing, n))}  # not a cached_property
    inherited = {n for n in ("get_params", "set_params", "score") if hasattr(thing, n)}
    found = {
        "methods": {name: parameters(getattr(thing, name)) for name in sorted(methods)},
        "attributes": sorted((names | inherited) - methods),
    }
    if issubclass(thing, Exception):
        found["bases"] = [base.__name__ for base in thing.__mro__]
    if issubclass(thing, tuple):
        found["fields"] = list(thing._fields)
    if not issubclass(thing, Exception) or "__init__" in vars(thing):
        found["parameters"] = parameters(thing)
    return found


def name_breaks(released, thing):
    if "parameters" in released:
        yield from parameter_breaks(released["parameters"], parameters(thing))
    for name, before in released.get("methods", {}).items():
        if not callable(method := getattr(thing, name, None)):
            yield f"{name}() is gone"
        else:
            yield from (f"{name}(): {b}" for b in parameter_breaks(before, parameters(method)))
    for name in released.get("attributes", ()):
        if not hasattr(thing, name) and name not in declared(thing):
            yield f".{name} is gone"
    for base in released.get("bases", ()):
        if base not in [cls.__name__ for cls in thing.__mro__]:
            yield f"it is not a {base}"
    if "fields" in released and released["fields"] != list(getattr(thing, "_fields", ())):
        yield "it does not unpack into the same fields"


def commands(command, path="handful", parent=None):
    """Each command's flags by every spelling, and its arguments by position."""
    context = click.Context(command, parent, **command.context_settings)
    found, own = {}, command.get_params(context)
    found[path] = {
        f"argument {place}": describe_flag(argument)
        for place, argument in enumerate(p for p in own if isinstance(p, click.Argument))
    }
    for option in (p for p in own if isinstance(p, click.Option)):
        for spelling in sorted(option.opts + option.secondary_opts):
            found[path][spelling] = describe_flag(option) | {"spellings": sorted(option.opts)}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            found |= commands(command.get_command(context, name), f"{path} {name}", context)
    return found


def describe_flag(flag):
    is_switch = getattr(flag, "is_flag", False)
    value_if_bare = None if is_switch else getattr(flag, "flag_value", None)
    found = {
        "values": 0 if is_switch else flag.nargs,
        "required": flag.required,
        "repeats": flag.multiple,
        "choices": list(getattr(flag.type, "choices", ())),
        "default": json.dumps(flag.default) if isinstance(flag.default, str | int | float) else "",
        "value if bare": value_if_bare if isinstance(value_if_bare, str) else None,
    }
    return {key: value for key, value in found.items() if value or key == "values"}


def command_breaks(released, today):
    for name, before in released.items():
        if (after := today.get(name)) is None:
            yield f"{name} is gone"
            continue
        for key in ("values", "repeats", "default", "value if bare"):
            widened = key == "values" and before[key] == 1 and after[key] == -1
            if key in before and before[key] != after.get(key) and not widened:
                yield f"{name}: {key} went from {before[key]} to {after.get(key)}"
        for key in ("choices", "spellings"):
            if key in after and not (key in before and set(before[key]) <= set(after[key])):
                yield f"{name} has fewer {key}"
    for name, after in today.items():
        if after.get("required") and not released.get(name, {}).get("required"):
            yield f"{name} became required"
