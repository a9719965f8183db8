ego:
  tf_static: /truck/tf_static
  exclude:
    trailer: {polygon: [[-1, 1.4], [-9, 1.4], [-9, -1.4], [-1, -1.4]]}
    mast: {polygon: [[1, 0], [2, 0], [2, 1]], radars: [front], enabled: false}
radars:
  front:
    input: point_cloud
    velocities: relative
    fields: {id: id_a, vx: v_x, vy: v_y, existence: exist_probability, valid: valid, label: kind}
    labels: {3: CAR}
  rear:
    input: tracked_objects
merge:
