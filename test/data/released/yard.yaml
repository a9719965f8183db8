extends: yard_base.yaml
radars:
  rear:
    correction: {yaw_deg: -2.1, y: 0.4, delay: 0.11, mirrored: true}
merge:
  keep:
    tracks:
      min_age: 0.3
      by_label:
        CAR: {min_existence: 0.5, max_z: 4}
