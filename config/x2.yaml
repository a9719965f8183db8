# yaml-language-server: $schema=../schema/vehicle.schema.json
# Six ARS548s as on TIER IV's X2. This replaces six adapters and two mergers, on their topics.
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
merge:
  topics:
    detections: /sensing/radar/detected_objects
    tracks: /sensing/radar/tracked_objects
