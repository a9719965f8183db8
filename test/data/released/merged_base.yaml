common:
  topics: {objects: "/sensing/radar/{name}/radar_objects"}
radars:
  front:
    input: radar_tracks
    velocities: relative
  rear:
    classification_remap: {BICYCLE: BICYCLE}
  spare:
merge:
  topics: {detections: /sensing/radar/detected_objects}
  keep:
    tracks: {min_speed: 3, min_range: 70, max_range: 300, labels: [CAR, TRUCK, BUS]}
