radar_objects_adapter:
  ros__parameters:
    default_size_y: 1.0
    classification_remap.ANIMAL: UNKNOWN
