# yaml-language-server: $schema=../../schema/vehicle.schema.json
# The limits of stock Autoware 1.5 to 1.7, where two splitters filter the detections and a sorter
# the tracks. This is a layer without radars, which a vehicle names in `extends`.
merge:
  keep:
    detections:
      min_speed: 4.5  # object_velocity_splitter_radar_fusion.param.yaml
      min_range: 70   # object_range_splitter_radar_fusion.param.yaml
    tracks:           # tracked_object_sorter.param.yaml
      min_speed: 3
      min_range: 70
      max_range: 300
      labels: [UNKNOWN, CAR, TRUCK, BUS, TRAILER, MOTORCYCLE, BICYCLE, PEDESTRIAN]
