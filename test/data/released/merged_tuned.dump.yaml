/fleet_adapter:
  ros__parameters:
    config: /tmp/vehicle/merged.yaml
    ego:
      frame: base_footprint
      odometry: /odom
    merge:
      enabled: true
      keep:
        detections:
          labels:
          - UNKNOWN
          - CAR
          - TRUCK
          - BUS
          - TRAILER
          - MOTORCYCLE
          - BICYCLE
          - PEDESTRIAN
          - ANIMAL
          - HAZARD
          - OVER_DRIVABLE
          - UNDER_DRIVABLE
          max_range: 150.0
          min_range: 5.0
          min_speed: 0.0
        tracks:
          labels:
          - CAR
          - TRUCK
          - BUS
          max_range: 300.0
          min_range: 70.0
          min_speed: 3.0
      max_age: 0.25
      rate: 10.0
      topics:
        detections: /sensing/radar/detected_objects
        tracks: /fleet_adapter/merged/tracks
    radars:
      front:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: HAZARD
          MOTORCYCLE: MOTORCYCLE
          OVER_DRIVABLE: OVER_DRIVABLE
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNDER_DRIVABLE
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 5.0
        default_size_y: 2.0
        default_size_z: 2.0
        default_velocity_z: 0.0
        enabled: true
        input: radar_tracks
        timeout: 1.0
        topics:
          detections: /fleet_adapter/front/output/detections
          objects: /sensing/radar/front/radar_objects
          radar_info: /fleet_adapter/front/input/radar_info
          tracks: /fleet_adapter/front/output/tracks
        velocities: relative
      rear:
        classification_remap:
          ANIMAL: ANIMAL
          BICYCLE: BICYCLE
          BUS: BUS
          CAR: CAR
          HAZARD: UNKNOWN
          MOTORCYCLE: CAR
          OVER_DRIVABLE: UNKNOWN
          PEDESTRIAN: PEDESTRIAN
          TRAILER: TRAILER
          TRUCK: TRUCK
          UNDER_DRIVABLE: UNKNOWN
          UNKNOWN: UNKNOWN
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 5.0
        default_size_y: 2.0
        default_size_z: 2.0
        default_velocity_z: 0.0
        enabled: true
        input: radar_objects
        timeout: 1.0
        topics:
          detections: /fleet_adapter/rear/output/detections
          objects: /sensing/radar/rear/radar_objects
          radar_info: /fleet_adapter/rear/input/radar_info
          tracks: /fleet_adapter/rear/output/tracks
      spare:
        enabled: false
    use_sim_time: false

