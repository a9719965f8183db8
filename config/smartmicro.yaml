# yaml-language-server: $schema=../schema/vehicle.schema.json
# Two smartmicro radars with the tracking firmware (MSE), through smartmicro_ros2_radars.
# This follows the driver's source. It was tried on made-up messages only, never on a real radar.
#
# In the driver's parameters, give each sensor a frame_id of its own that /tf_static places. The
# driver stamps with the sensor's clock, so that must be synchronised with this computer's.
common:
  input: point_cloud
  # The driver does not say whether speed_absolute is over ground. `inspect` checks it on a drive.
  velocities: absolute
radars:
  front:  # On Ethernet. The topics port_targets_N have raw detections, which cannot be used.
    topics: {objects: /smart_radar/port_objects_0}
    fields: {id: object_id, speed: speed_absolute, heading: heading, length: length}
  rear:  # On CAN, where the heading is in degrees.
    topics: {objects: /smart_radar/can_objects_1}
    # The driver of June 2024 leaves object_id at 0 there, and writes the id into `acceleration`.
    # Use object_id if yours fills that in.
    fields: {id: acceleration, speed: speed_absolute, heading_deg: heading, length: length}
merge:
