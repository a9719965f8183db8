common:
  param_file: adapter.param.yaml
  default_size_y: 1.9
  topics: {objects: "in/{name}", radar_info: /radar_info}
radars:
  no:
    param_file: short.param.yaml
    classification_remap: [bus, truck]
  merged: {default_velocity_z: 1e-7, timeout: 010}
  spare: {enabled: false}
