common:
  input: radar_tracks
  velocities: relative
  topics:
    objects: /sensing/radar/{name}/objects_raw
    detections: /sensing/radar/{name}/detected_objects
    tracks: /sensing/radar/{name}/tracked_objects
radars:
  front:
  left:
  rear:
