/fleet_adapter:
  ros__parameters:
    config: /etc/vehicle/yard.yaml
    ego:
      exclude:
        mast:
          enabled: false
          polygon:
          - 1.0
          - 0.0
          - 2.0
          - 0.0
          - 2.0
          - 1.0
          radars:
          - front
        trailer:
          enabled: false
          polygon:
          - -1.0
          - 1.4
          - -9.0
          - 1.4
          - -9.0
          - -1.4
          - -1.0
          - -1.4
      frame: base_link
      odometry: /localization/kinematic_state
      tf_static: /truck/tf_static
    locked: false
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
          max_range: .inf
          max_x: .inf
          max_y: .inf
          max_z: .inf
          min_age: 0.0
          min_existence: 0.0
          min_range: 0.0
          min_speed: 0.0
          min_x: -.inf
          min_y: -.inf
          offset_x: 0.0
          offset_y: 0.0
        tracks:
          by_label:
            BUS:
              min_age: 1.0
            CAR:
              max_z: 4.0
              min_existence: 0.5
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
          max_y: .inf
          max_z: .inf
          min_age: 0.3
          min_existence: 0.0
          min_range: 0.0
          min_speed: 0.0
          min_x: -.inf
          min_y: -.inf
          offset_x: 0.0
          offset_y: 0.0
      max_age: 0.25
      rate: 20.0
      topics:
        detections: /fleet_adapter/merged/detections
        tracks: /fleet_adapter/merged/tracks
    protect_slow_links: true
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
        correction:
          delay: 0.0
          mirrored: false
          x: 0.0
          y: 0.0
          yaw_deg: 1.0
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 5.0
        default_size_y: 2.0
        default_size_z: 2.0
        default_velocity_z: 0.0
        enabled: true
        fields:
          existence: exist_probability
          id: id_a
          label: kind
          valid: valid
          vx: v_x
          vy: v_y
          x: x
          y: y
          z: z
        input: point_cloud
        labels:
          '3': CAR
        max_lateral_speed: .inf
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
        correction:
          delay: 0.11
          mirrored: true
          x: 0.0
          y: 0.4
          yaw_deg: -2.1
        default_acceleration_z: 0.0
        default_position_z: 0.0
        default_size_x: 5.0
        default_size_y: 2.0
        default_size_z: 2.0
        default_velocity_z: 0.0
        enabled: true
        input: tracked_objects
        max_lateral_speed: .inf
        merged: true
        timeout: 1.0
        topics:
          detections: /fleet_adapter/rear/output/detections
          objects: /fleet_adapter/rear/input/objects
          radar_info: /fleet_adapter/rear/input/radar_info
          tracks: /fleet_adapter/rear/output/tracks
    use_sim_time: false

