# yaml-language-server: $schema=../schema/vehicle.schema.json
# For Autoware 1.8 and later. Like x2.yaml, but it replaces the sorters too, and publishes where the
# lanelet filters read. For 1.5 to 1.7, use x2_split.yaml.
extends: [x2.yaml, layers/stock_limits.yaml]
merge:
  topics:
    detections: /perception/object_recognition/detection/radar/sorted_objects
    tracks: /perception/object_recognition/tracking/radar/sorted_tracked_objects
