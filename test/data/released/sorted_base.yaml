common:
  input: radar_tracks
  velocities: absolute
  max_lateral_speed: 7
radars:
  front: {velocities: relative}
  rear: {merged: false, max_lateral_speed: .inf}
merge:
  keep:
    detections:
      by_label: {BUS: {min_speed: 9}}
    tracks:
      min_speed: 3
      min_range: 70
      by_label:
        animal: {min_speed: 0, max_range: 100}
