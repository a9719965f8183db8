/**:
  ros__parameters:
    default_size_x: 6.0
    default_size_y: 2.5
    classification_remap:
      BICYCLE: BICYCLE
