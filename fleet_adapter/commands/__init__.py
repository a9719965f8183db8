"""One file per command: its docstring is the help, and it has `add_arguments` and `run`.

Every file is imported at each start, so heavy libraries are imported inside `run`.
"""

from argparse import ArgumentParser

from fleet_adapter.config import NodeName


def add_node_options(parser: ArgumentParser) -> None:
    parser.add_argument("--namespace", default="", help="the node's namespace")
    parser.add_argument("--name", default=NodeName().name, help="the node's name")


def add_storage_option(parser: ArgumentParser) -> None:
    parser.add_argument("--storage", choices=("mcap", "sqlite3"), default="mcap")
