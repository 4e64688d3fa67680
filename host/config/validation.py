"""TOML files checked against a Pydantic model. Errors name the key and never repeat its value."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from host.errors import FirenoseError

FORMAT = 1


class Section(BaseModel):
    """A table of a TOML file: frozen, strictly typed, and with no unknown keys."""

    # A misspelt key must not pass for a default, nor "false" for true.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, hide_input_in_errors=True)


def _known_version(version: int) -> int:
    if version not in range(1, FORMAT + 1):
        raise ValueError(f"this Firenose reads version {FORMAT}: upgrade it to read a newer file")
    return version


Version = Annotated[int, AfterValidator(_known_version)]
AnySection = TypeVar("AnySection", bound=Section)


def read_toml(path: Path, schema: type[AnySection]) -> AnySection:
    """The file checked against `schema`. Any fault is a FirenoseError."""
    return validate(read_values(path), schema, str(path), path.parent)


def read_values(path: Path) -> dict[str, Any]:
    """The file's tables, unchecked. A syntax error gives its place, and quotes nothing."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise FirenoseError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        # The parser's own words can quote the text that it stopped at.
        place = str(error).rpartition("(at ")[2].rstrip(")")
        raise FirenoseError(f"{path} is not valid TOML at {place}: check its quotes and brackets") from None


def validate(values: Any, schema: type[AnySection], source: str, folder: Path = Path()) -> AnySection:
    """Paths among the values start at `folder`."""
    try:
        return schema.model_validate(values, context={"folder": folder})
    except ValidationError as error:
        problems = [_describe(problem) for problem in error.errors(include_input=False)]
        raise FirenoseError(f"{source}: {'; '.join(problems)}") from None


def _describe(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    is_unknown = problem["type"] == "extra_forbidden"
    message = (
        "no such key: check its spelling" if is_unknown else problem["msg"].removeprefix("Value error, ")
    )
    return f"{key}: {message}" if key else message
