"""The labels' names, and ROS names, checked and expanded without ROS."""

import re
from dataclasses import dataclass

from fleet_adapter.config.mistakes import ConfigError
from fleet_adapter.config.text import quote

# A label's number is its position, for radars and for perception alike.
LABELS = (
    "UNKNOWN",
    "CAR",
    "TRUCK",
    "BUS",
    "TRAILER",
    "MOTORCYCLE",
    "BICYCLE",
    "PEDESTRIAN",
    "ANIMAL",
    "HAZARD",
    "OVER_DRIVABLE",
    "UNDER_DRIVABLE",
)
TF_STATIC = "/tf_static"
TOKEN = "[A-Za-z_][A-Za-z0-9_]*"
TOKEN_RULE = "use letters, digits and underscores, and no digit first"
MAX_TOPIC_LENGTH = 247  # The middleware's limit.

_SUBSTITUTION = re.compile(r"\{(name|node|ns|namespace)\}")


def check_topic(topic: str) -> str:
    """Raise ValueError with the cause unless ROS would take this name, substitutions aside."""
    bare = _SUBSTITUTION.sub("x", topic)
    if len(bare) > MAX_TOPIC_LENGTH:
        cause = f"it is longer than {MAX_TOPIC_LENGTH} characters"
    elif "{" in bare or "}" in bare:
        cause = "the only substitutions are {name}, {node}, {ns} and {namespace}"
    elif bare.endswith("/") or "//" in bare:
        cause = "it has an empty part, after a '/'"
    elif not re.fullmatch(f"~|(~?/)?{TOKEN}(/{TOKEN})*", bare):
        cause = f"between the slashes, {TOKEN_RULE}"
    else:
        return topic
    raise ValueError(f"{quote(topic)} is not a legal topic name: {cause}")


@dataclass(frozen=True)
class NodeName:
    """The name and namespace that relative and private topics are resolved against."""

    name: str = "fleet_adapter"
    namespace: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(TOKEN, self.name):
            raise ConfigError([f"{quote(self.name)} is not a legal node name: {TOKEN_RULE}"])
        if not re.fullmatch(f"/?({TOKEN}(/{TOKEN})*)?", self.namespace):
            raise ConfigError([f"{quote(self.namespace)} is not a legal namespace: {TOKEN_RULE}"])

    def expand(self, topic: str) -> str:
        """Make a topic absolute, as a node of this name does before remapping."""
        namespace = "/" + self.namespace.lstrip("/")
        prefix = namespace.rstrip("/")
        topic = topic.format(node=self.name, ns=namespace, namespace=namespace)
        if topic.startswith("~"):
            return f"{prefix}/{self.name}{topic[1:]}"
        return topic if topic.startswith("/") else f"{prefix}/{topic}"
