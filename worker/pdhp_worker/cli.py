"""The `pdhp` command: finds its subcommands, gives them variables and a settings file, reports errors."""

import atexit
import gc
import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pdhp import __version__
from pdhp.errors import UserError
from pdhp_worker import GC_THRESHOLD, commands

if TYPE_CHECKING:
    from pdhp_worker.app.agents import AddAgents


def _long_name(option: click.Parameter) -> str:
    return max(option.opts, key=len).lstrip("-").replace("-", "_")


def _options(command: click.Command) -> dict[str, click.Parameter]:
    return {_long_name(param): param for param in command.params if isinstance(param, click.Option)}


def _as_typed(key: str, value: Any, option: click.Parameter) -> Any:
    """Spell a TOML value as on the command line, where a count of 2.5 is refused, not cut to 2."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        raise UserError(f"{key} takes a plain value or a list of them")
    texts = [str(item) for item in items]
    return texts if option.multiple or option.nargs != 1 else ",".join(texts)


def _defaults(table: dict[str, Any], ctx: click.Context) -> dict[str, Any]:
    """What a settings file says to this command. It may also hold keys that only other commands take."""
    options = _options(ctx.command)
    defaults = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in options:
            defaults[str(options[name].name)] = _as_typed(key, value, options[name])
        elif not any(name in _options(other) for other in cli.every_command(ctx)):
            raise UserError(f"no command has an option named {key!r}")
    return defaults


def _read_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if ctx.parent and ctx.get_parameter_source("config") is not click.core.ParameterSource.COMMANDLINE:
        path = ctx.parent.params.get("config") or path
    if path is None:
        return
    import tomllib

    try:
        ctx.default_map = _defaults(tomllib.loads(path.read_text(encoding="utf-8-sig")), ctx)
    except ValueError as error:
        raise UserError(f"{path}: {error}") from error


def _config_option(**extra: Any) -> click.Option:
    return click.Option(
        ["--config"],
        type=click.Path(dir_okay=False, path_type=Path),
        help="A TOML file whose keys are the names of options.",
        **extra,
    )


class Commands(click.Group):
    """Imports a command's module only when the command is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))
        return [name for name in names if self.get_command(ctx, name)]

    def every_command(self, ctx: click.Context) -> list[click.Command]:
        return [self.commands[name] for name in self.list_commands(ctx)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = cmd_name.replace("-", "_")
        if cmd_name not in self.commands and any(
            found.name == module for found in pkgutil.iter_modules(commands.__path__)
        ):
            command = getattr(importlib.import_module(f"{commands.__name__}.{module}"), "command", None)
            if command is None:
                return None
            command.params.append(_config_option(is_eager=True, expose_value=False, callback=_read_config))
            for name, option in _options(command).items():
                option.envvar = option.envvar or f"PDHP_{name.upper()}"
            self.add_command(command, cmd_name)
        return self.commands.get(cmd_name)


cli = Commands(
    "pdhp",
    params=[_config_option()],
    help="""Cluster Reddit posts into stories as they arrive.

    Every option of a command is also a variable, such as PDHP_SEED for --seed, and a key in the file given by
    --config. The command line wins over a variable, and a variable over the file.""",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
click.version_option(__version__, message="pdhp %(version)s")(cli)


def _fail(message: str, status: int) -> int:
    # A message may quote a file's name or contents, which must not steer the terminal.
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(message.split()))
    click.echo(f"pdhp: {line}", err=True)
    return status


def worker(agents: "AddAgents", args: Sequence[str] | None = None) -> None:
    """Run `pdhp worker`, with all its options, from a user's module that adds Faust agents to it."""
    main(["worker", *(sys.argv[1:] if args is None else args)], agents)


def main(args: Sequence[str] | None = None, agents: "AddAgents | None" = None) -> None:
    """Run a command and exit. A mistake of the user's or a failure around us is one line.

    Any other exception is a bug of ours, and shows its traceback.
    """
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # Or leaving would walk all of Numba's objects several times.
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe or a file has a code page, which cannot spell every title.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = cli.main(args, "pdhp", standalone_mode=False, obj=agents)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.ClickException as error:
        status = _fail(error.format_message(), error.exit_code)
    except click.Abort:
        status = _fail("interrupted", 130)
    except OSError as error:
        status = _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)
    except UserError as error:
        status = _fail(str(error), 1)
    except UnicodeEncodeError as error:
        # Such bytes are fine in a file's name, so they are not refused in advance.
        stray = error.object[error.start]
        if not any(stray in argument for argument in (sys.argv[1:] if args is None else args)):
            raise
        status = _fail(f"{error.object[:100]} on the command line is not {error.encoding} text", 2)
    sys.exit(status if isinstance(status, int) else 0)
