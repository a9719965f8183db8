extends: merged_base.yaml
ego: {frame: base_footprint, odometry: /odom}
radars:
  spare: {enabled: false}
merge:
  rate: 10
  keep:
    detections: {min_range: 5}
