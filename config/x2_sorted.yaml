# yaml-language-server: $schema=../schema/vehicle.schema.json
# x2.yaml in place of the sorters too, on the topics that Autoware's lanelet filters read.
extends: [x2.yaml, layers/stock_limits.yaml]
merge:
  topics:
    detections: /perception/object_recognition/detection/radar/sorted_objects
    tracks: /perception/object_recognition/tracking/radar/sorted_tracked_objects
