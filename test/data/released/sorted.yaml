extends: sorted_base.yaml
merge:
  keep:
    detections: {param_file: sorter.param.yaml}
    tracks: {min_x: -20, max_y: 15, offset_x: 1.5}
