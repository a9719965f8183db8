"""Every cause that a finding can have. docs/diagnostics.md lists them all."""

from enum import Enum, unique


@unique
class Cause(Enum):
    """The value is the phrase that a finding starts with. Users' scripts rely on the names."""

    # A radar has no output:
    NO_PUBLISHER = "no publisher"
    WRONG_TYPE = "publisher of another type"
    NO_RADAR_INFO = "no RadarInfo yet"
    RADAR_INFO_INCOMPLETE = "RadarInfo lacks"
    RADAR_INFO_UNDECODABLE = "RadarInfo cannot be decoded"
    NO_OBJECTS = "RadarInfo arrives but no objects"
    NO_FRAMES = "no frames yet"
    STOPPED = "objects stopped"
    UNDECODABLE = "frames cannot be decoded"
    UNPUBLISHABLE = "frames cannot be published"
    NO_TRANSFORM = "no transform"

    # Its frames are doubtful:
    SOME_UNDECODABLE = "some frames cannot be decoded"
    SOME_UNPUBLISHABLE = "some frames cannot be published"
    STAMPS_OFF = "stamps are off"
    STRAY_STAMPS = "some stamps are off"
    STAMPS_OUT_OF_ORDER = "stamps are out of order"
    FRAMES_REPEATED = "frames are repeated"
    GAP = "gap"
    FRAMES_MISSED = "frames are missed"
    BURSTS = "frames come in bursts"
    LOW_RATE = "rate is low"
    TWO_PUBLISHERS = "two publishers"
    DUPLICATE_IDS = "one id twice in a frame"
    OUT_OF_RANGE = "values out of range"
    NON_FINITE = "non-finite values"
    EMPTY_SLOTS = "empty slots are sent as objects"
    RELATIVE_DYNAMICS = "radar declares relative dynamics"
    RADAR_INFO_CHANGED = "RadarInfo declares other fields"
    LEFT_OUT = "left out of the merged output"

    # Its objects or its mount are wrong:
    FROZEN = "objects are frozen"
    BLIND = "radar is blind"
    SHORT_RANGE = "range has shrunk"
    WRONG_VELOCITIES = "standing objects move"
    YAW_OFF = "mounting yaw is off"
    MISPLACED = "mount is misplaced"
    LATE = "objects are late"
    YAW_CHANGED = "mounting yaw changed"
    IMPROVABLE = "a correction is worthwhile"
    MIRRORED = "radar is mirrored"
    SWAPPED = "radars are swapped"
    READ_TWICE = "one radar is read twice"
    SHARED_FRAME = "radars share a frame"

    # No radar is to blame:
    NO_ODOMETRY = "no odometry"
    OLD_ODOMETRY = "odometry is old"
    BAD_ODOMETRY = "bad odometry"
    BAD_TRANSFORM = "bad transform"
    ODOMETRY_STAMPS_OFF = "odometry's stamps are off"
    ODOMETRY_CONTRADICTION = "odometry contradicts itself"
    ODOMETRY_MIRRORED = "odometry is left-handed"
    NO_TWIST = "odometry has no twist"
    ALL_TURNED = "mounting yaw is off on all radars"
    MOUNTS_DISAGREE = "mounts disagree"
    SLOW_ODOMETRY = "odometry is slow"
    CLOCK_OFF = "stamps are off on all inputs"
    CLOCK_SET = "clock was set"
    RECORDING_GAP = "the recording is at fault"
    ALL_RADARS = "all radars at once"
    FELL_BEHIND = "node fell behind"
    INTERNAL_ERROR = "internal error"
    OUTPUT_TAKEN = "another node publishes our output"

    # The merged output:
    NO_RADAR_USED = "no radar is used"
    RADARS_MISSING = "radars are missing"
    RADARS_IN_DOUBT = "radars are in doubt"
    TOO_MANY_OBJECTS = "too many objects"

    @property
    def code(self) -> str:
        """The stable name in tables and JSON, such as `no_publisher`."""
        return self.name.lower()

    @property
    def phrase(self) -> str:
        return self.value
