"""Reads the settings, and explains a mistake in them."""

import difflib
import os
import re
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

from daemon.config.schema import Config
from daemon.errors import SetupError

PREFIX, NESTING = "FUSIONNET_", "__"


class _Environment(BaseSettings, Config):  # type: ignore[misc]
    """Tells pydantic-settings which variables to look for."""


KEYS = [f"{name}.{key}" for name, section in Config() for key in type(section).model_fields]
_BLOCKS = {
    f"{name}.{key}": ", ".join(item.model_fields)
    for name, section in Config()
    for key, field in type(section).model_fields.items()
    for item in get_args(field.annotation)
    if hasattr(item, "model_fields")
}


def load_config(path: Path | None = None, options: dict[str, Any] | None = None) -> Config:
    """`options` maps keys such as `broker.url` to values from the command line; None means not given."""
    text = _read(path) if path else ""
    try:
        from_file = tomllib.loads(text)
        from_environment = EnvSettingsSource(_Environment, env_prefix=PREFIX, env_nested_delimiter=NESTING)()
    except SettingsError as error:
        form = f"{PREFIX}SECTION{NESTING}KEY"
        raise SetupError(f'environment: {error}; name variables {form}, and write lists as ["a"]') from error
    except (ValueError, RecursionError) as error:
        raise SetupError(f'{path}: {error}; settings look like key = 5 or key = "text"') from error
    _refuse_misspelt_variables()
    from_options: dict[str, Any] = {}
    for dotted, value in (options or {}).items():
        if value is not None:
            section, key = dotted.split(".")
            from_options.setdefault(section, {})[key] = value

    merged: dict[str, dict[str, Any]] = {}
    layers = {"file": from_file, "environment": from_environment, "options": from_options}
    for origin, values in layers.items():
        # Each layer is checked alone, so that an error can say where the value came from.
        try:
            layer = Config.model_validate(
                values, context={"base": path.parent if path and origin == "file" else ""}
            )
        except ValidationError as error:
            raise SetupError(
                _explain(error.errors()[0], origin, path, text)
            ) from None  # the cause may hold a password
        for section, settings in layer.model_dump(exclude_unset=True).items():
            merged.setdefault(section, {}).update(settings)
    return Config.model_validate(merged)


def _refuse_misspelt_variables() -> None:
    """pydantic-settings passes over a wrong section or a single underscore in silence."""
    for name in os.environ:
        if name.upper().startswith(PREFIX):
            setting = name[len(PREFIX) :].lower()
            section, nested, key = setting.partition(NESTING)
            if nested and section not in Config.model_fields:
                raise SetupError(f"{name}: no such setting; {_suggestion([section, key])}")
            if (meant := setting.replace("_", ".", 1)) in KEYS:
                raise SetupError(f"{name}: did you mean {PREFIX}{meant.replace('.', NESTING).upper()}?")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def _explain(error: ErrorDetails, origin: str, path: Path | None, text: str) -> str:
    parts = [str(part) for part in error["loc"][:2]]
    key = ".".join(parts)
    is_block = key in _BLOCKS
    # Within a list of blocks, the place goes on with the block's number and one of its own keys.
    block, inner = (*error["loc"][2:4], None, None)[:2] if is_block else (None, None)
    places = {
        "file": f"{path}{_block_line(key, block, text) or _line_of(parts, text)}",
        "environment": PREFIX + NESTING.join(parts).upper(),
        "options": "the command line",
    }
    if is_block and not inner and error["type"] != "value_error":
        fix = f"write each as [[{key}]], with its settings under it"
    elif error["type"] == "extra_forbidden":
        fix = f"no such setting; {f'[[{key}]] takes {_BLOCKS[key]}' if is_block else _suggestion(parts)}"
    elif error["type"] == "missing":
        fix = "this must be given"
    elif error["type"] == "model_type":
        fix = f"this is a section; write [{key}] and put under it {_within(key)}"
    else:
        fix = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{places[origin]}: {key}{f'.{inner}' if inner else ''}: {fix}"


def _block_line(key: str, block: object, text: str) -> str:
    lines = [n for n, line in enumerate(text.splitlines(), 1) if line.strip().startswith(f"[[{key}]]")]
    return f":{lines[block]}" if isinstance(block, int) and block < len(lines) else ""


def _suggestion(parts: list[str]) -> str:
    key = ".".join(parts).lower()
    moved = [known for known in KEYS if known.endswith(f".{parts[-1].lower()}")]
    close = moved or difflib.get_close_matches(key, [*KEYS, *Config.model_fields], 1, 0.75)
    sections = f"the sections are {', '.join(Config.model_fields)}"
    if close:
        return f"did you mean {' or '.join(close)}?" + f" If not, {sections}" * (
            len(parts) == 1 and bool(moved)
        )
    if parts[0] in Config.model_fields:
        return f"[{parts[0]}] takes {_within(parts[0])}"
    return sections


def _within(section: str) -> str:
    return ", ".join(key.removeprefix(f"{section}.") for key in KEYS if key.startswith(f"{section}."))


def _line_of(parts: list[str], text: str) -> str:
    """`:N` for the line that sets a key. tomllib keeps no positions, so each part is searched for in turn."""
    at = 0
    for part in parts:
        found = re.compile(rf'^[^#\n]*?\b{re.escape(part)}"?\s*[]=.]', re.MULTILINE).search(text, at)
        if not found:
            return ""
        at = found.start()
    return f":{len(text[:at].splitlines()) + 1}"
