# yaml-language-server: $schema=../schema/vehicle.schema.json
# Six radars on Autoware's usual topics.
common:
  topics:
    objects: /sensing/radar/{name}/radar_objects
    radar_info: /sensing/radar/{name}/radar_info
    detections: /sensing/radar/{name}/detected_objects
    tracks: /sensing/radar/{name}/tracked_objects
radars:
  front_center:
  front_left:
  front_right:
  rear_center:
  rear_left:
  rear_right:
