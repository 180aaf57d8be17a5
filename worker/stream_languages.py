"""`--stream-language`, for the commands that take the model's options."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import click

_KEY = "stream_language"


def split_given(given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """What the user gave for `Settings.of`, and the language of each stream that has its own."""
    settings = dict(given)
    languages = settings.pop(_KEY, {})
    return settings, dict(languages)


def _parse(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, str]:
    languages: dict[str, str] = {}
    for pair in filter(str.strip, (text or "").split(",")):
        stream, _equals, language = map(str.strip, pair.rpartition("="))
        if not (stream and language):
            raise click.BadParameter(f"{pair.strip()!r} is not STREAM=CODE, as in de=de,france=fr")
        if languages.setdefault(stream, language) != language:
            raise click.BadParameter(f"stream {stream!r} is given two languages")
    return languages


def stream_language_option(function: Callable[..., None]) -> Callable[..., None]:
    """Put it below `model_options`. It adds to `given`, which `Pipeline` takes as it is."""

    @functools.wraps(function)
    def with_languages(
        *args: Any, given: dict[str, Any], stream_language: dict[str, str], **rest: Any
    ) -> None:
        function(*args, given=given | {_KEY: stream_language} if stream_language else given, **rest)

    return click.option(
        "--stream-language",
        metavar="STREAM=CODE,...",
        callback=_parse,
        help="The languages of streams that are not in --language.",
    )(with_languages)
