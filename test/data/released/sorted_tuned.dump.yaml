/fleet_adapter:
  ros__parameters:
    config: /tmp/cfg/rel/sorted.yaml
    ego:
      frame: base_link
      odometry: /localization/kinematic_state
    merge:
      enabled: true
      keep:
        detections:
          by_label:
            BUS:
              min_speed: 2.5
            CAR:
              max_x: 120.0
              max_y: 8.0
              min_speed: 5.0
              min_y: -8.0
            PEDESTRIAN:
              max_x: 20.0
              min_speed: 0.0
              min_x: 0.0
          labels:
          - CAR
          - TRUCK
          - TRAILER
          - MOTORCYCLE
          - BICYCLE
          - PEDESTRIAN
          max_range: .inf
          max_x: 90.0
          max_y: 30.0
          min_range: 0.0
          min_speed: 2.5
          min_x: -40.0
          min_y: -20.0
          offset_x: 4.0
          offset_y: -1.5
        tracks:
          by_label:
            ANIMAL:
              max_range: 100.0
              min_speed: 0.0
            CAR:
              min_range: 40.0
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
          max_range: .inf
          max_x: .inf
          max_y: 15.0
          min_range: 70.0
          min_speed: 3.0
          min_x: -20.0
          min_y: -.inf
          offset_x: 1.5
          offset_y: 0.0
      max_age: 0.25
      rate: 20.0
      topics:
        detections: /fleet_adapter/merged/detections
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
        max_lateral_speed: 5.0
        merged: true
        timeout: 1.0
        topics:
          detections: /fleet_adapter/front/output/detections
          objects: /fleet_adapter/front/input/objects
          radar_info: /fleet_adapter/front/input/radar_info
          tracks: /fleet_adapter/front/output/tracks
        velocities: relative
      rear:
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
        max_lateral_speed: .inf
        merged: true
        timeout: 1.0
        topics:
          detections: /fleet_adapter/rear/output/detections
          objects: /fleet_adapter/rear/input/objects
          radar_info: /fleet_adapter/rear/input/radar_info
          tracks: /fleet_adapter/rear/output/tracks
        velocities: absolute
    use_sim_time: false

