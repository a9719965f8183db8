# yaml-language-server: $schema=../schema/vehicle.schema.json
# Two Bosch Radars Off-Highway, through the receiver of off_highway_radar, each in a namespace.
# This follows the driver's source. It was tried on made-up messages only, never on a real radar.
#
# Set each receiver's node_frame_id to a frame that /tf_static places: the driver does not move its
# objects, yet labels them base_link by default. It stamps a list when it publishes it, so the
# objects are older than their stamp. `calibrate` finds by how much.
common:
  input: point_cloud
  # The driver does not say whether the velocities are relative. `inspect` checks it on a drive.
  velocities: relative
  fields: {id: id_a, vx: v_x, vy: v_y, existence: exist_probability, valid: valid}
  topics:
    objects: /{name}/objects_pcl
radars:
  front:
  rear:
merge:
