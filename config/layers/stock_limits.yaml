# yaml-language-server: $schema=../../schema/vehicle.schema.json
# The limits of the two sorters in stock Autoware 1.9 and later: only far, moving objects go on to the
# tracker. 1.8 has the same, but drops ANIMAL and HAZARD. This is a layer without radars, which a
# vehicle names in `extends`.
merge:
  keep:
    detections:
      min_speed: 5.5
      min_range: 80
      max_range: 1000
      by_label: &at_any_speed
        ANIMAL: {min_speed: 0, min_range: 30, max_range: 100}
        HAZARD: {min_speed: 0, min_range: 30, max_range: 100}
    tracks:
      min_speed: 3
      min_range: 70
      max_range: 300
      by_label: *at_any_speed
