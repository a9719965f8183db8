"""Check vehicle files, and convert, inspect and simulate radar recordings, without ROS."""

import argparse
import os
import pkgutil
import sys
from importlib import import_module
from typing import NoReturn

from fleet_adapter.config import ConfigError
from fleet_adapter.config.text import printable
from fleet_adapter.tools import commands
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.scratch import end_on_signals

# pip installs these with the package. After a colcon build they may be missing.
_BAG_LIBRARIES = ("mcap", "lz4", "zstandard", "tqdm")
_FURTHER_LIBRARIES = ("matplotlib", "pyarrow")


def main() -> None:
    options = _parser().parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start.
    end_on_signals()
    try:
        options.run(options)
        sys.stdout.flush()
    except (ConfigError, BagError) as error:
        _fail(options, str(error))
    except BrokenPipeError:
        os._exit(1)  # A normal exit would flush again.
    except OSError as error:
        _fail(options, printable(str(error)))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in _BAG_LIBRARIES + _FURTHER_LIBRARIES:
            raise
        needed = "mcap tqdm" + f" {library}" * (library in _FURTHER_LIBRARIES)
        _fail(options, f"This command needs {library}. Run: pip install {needed}")


def _fail(options: argparse.Namespace, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(options.error_status)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fleet-adapter", description=__doc__)
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}")
        added = choices.add_parser(module.name, help=command.__doc__, description=command.__doc__)
        added.set_defaults(run=command.run, error_status=getattr(command, "ERROR_STATUS", 1))
        command.add_arguments(added)
    return parser
