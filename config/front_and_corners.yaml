# yaml-language-server: $schema=../schema/vehicle.schema.json
# A long-range front radar and four corner radars. Those see bikes close up, so their bike labels
# are kept, where the default turns them into CAR.
common:
  topics:
    objects: /sensing/radar/{name}/radar_objects
    radar_info: /sensing/radar/{name}/radar_info
    detections: /sensing/radar/{name}/detected_objects
    tracks: /sensing/radar/{name}/tracked_objects
  default_size_z: 1.8
radars:
  front_center:
    timeout: 0.5
  front_left: &corner
    default_size_z: 1.6
    classification_remap: {MOTORCYCLE: MOTORCYCLE, BICYCLE: BICYCLE}
  front_right: *corner
  rear_left: &rear_corner
    <<: *corner
    timeout: 2
  rear_right: *rear_corner
