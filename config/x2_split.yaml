# yaml-language-server: $schema=../schema/vehicle.schema.json
# For Autoware 1.5 to 1.7. Like x2.yaml, but it replaces the two splitters and the tracks' sorter
# too, and publishes where the lanelet filters read. From 1.8 on, use x2_sorted.yaml.
extends: [x2.yaml, layers/splitter_limits.yaml]
merge:
  topics:
    detections: /perception/object_recognition/detection/radar/far_high_speed_objects
    tracks: /perception/object_recognition/tracking/radar/sorted_tracked_objects
