# yaml-language-server: $schema=../schema/vehicle.schema.json
# Like x2.yaml, but it replaces the sorters too, and publishes where the lanelet filters read.
extends: [x2.yaml, layers/stock_limits.yaml]
merge:
  topics:
    detections: /perception/object_recognition/detection/radar/sorted_objects
    tracks: /perception/object_recognition/tracking/radar/sorted_tracked_objects
