"""Run one command of `fleet-adapter`, and turn its errors into messages."""

import os
import sys

from fleet_adapter.config import ConfigError
from fleet_adapter.config.text import printable
from fleet_adapter.tools import commands
from fleet_adapter.tools.arguments import command_line
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.pictures.picture import check_target
from fleet_adapter.tools.scratch import end_on_signals

# pip installs these with the package. After a colcon build they may be missing.
_BAG_LIBRARIES = ("mcap", "lz4", "zstandard", "tqdm")
_FURTHER_LIBRARIES = ("matplotlib", "pyarrow")


def main() -> None:
    options = command_line().parse_args()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin at start.
    end_on_signals()
    try:
        if options.picture:
            check_target(options.picture)
        getattr(commands, options.command)(options)
        sys.stdout.flush()
        return
    except (ConfigError, BagError) as error:
        message = str(error)
    except BrokenPipeError:
        os._exit(1)  # A normal exit would flush again.
    except OSError as error:
        message = printable(str(error))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in _BAG_LIBRARIES + _FURTHER_LIBRARIES:
            raise
        needed = "mcap tqdm" + f" {library}" * (library in _FURTHER_LIBRARIES)
        message = f"This command needs {library}. Run: pip install {needed}"
    print(message, file=sys.stderr)
    sys.exit(2 if options.command == "compare" else 1)  # There, 1 is a finding.
