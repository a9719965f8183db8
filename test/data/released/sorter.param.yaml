/**:
  ros__parameters:
    range_calc_frame_id: base_link
    range_calc_offset: {x: 4.0, y: -1.5}
    range_thresholding_mode: area
    sort_target:
      UNKNOWN:
        publish: false
        min_velocity_threshold: 2.5
        range_threshold:
          {min_distance: 25.0, max_distance: 100.0, min_x: -40.0, max_x: 90.0, min_y: -20.0, max_y: 30.0}
      CAR:
        publish: true
        min_velocity_threshold: 5.0
        range_threshold:
          {min_distance: 25.0, max_distance: 150.0, min_x: -40.0, max_x: 120.0, min_y: -8.0, max_y: 8.0}
      TRUCK:
        publish: true
        min_velocity_threshold: 2.5
        range_threshold:
          {min_distance: 25.0, max_distance: 100.0, min_x: -40.0, max_x: 90.0, min_y: -20.0, max_y: 30.0}
      BUS:
        publish: false
        min_velocity_threshold: 2.5
        range_threshold:
          {min_distance: 25.0, max_distance: 100.0, min_x: -40.0, max_x: 90.0, min_y: -20.0, max_y: 30.0}
      TRAILER:
        publish: true
        min_velocity_threshold: 2.5
        range_threshold:
          {min_distance: 25.0, max_distance: 100.0, min_x: -40.0, max_x: 90.0, min_y: -20.0, max_y: 30.0}
      MOTORCYCLE:
        publish: true
        min_velocity_threshold: 2.5
        range_threshold:
          {min_distance: 25.0, max_distance: 100.0, min_x: -40.0, max_x: 90.0, min_y: -20.0, max_y: 30.0}
      BICYCLE:
        publish: true
        min_velocity_threshold: 2.5
        range_threshold:
          {min_distance: 25.0, max_distance: 100.0, min_x: -40.0, max_x: 90.0, min_y: -20.0, max_y: 30.0}
      PEDESTRIAN:
        publish: true
        min_velocity_threshold: 0.0
        range_threshold:
          {min_distance: 0.0, max_distance: 25.0, min_x: 0.0, max_x: 20.0, min_y: -20.0, max_y: 30.0}
