# yaml-language-server: $schema=../../schema/vehicle.schema.json
# For yards and shuttles: whatever moves goes on to the tracker, however near and at walking pace.
# This is a layer without radars. Name it in `extends` after any other limits, or those win.
# It holds at every range, so far objects come later than with the stock limits, and more ghosts pass.
# docs/evidence.md has the measurements, none of them from a yard. Try it on your own bags with
# `fleet-adapter compare --against`, and put a trailer into `ego.exclude`.
merge:
  keep:
    detections: &near
      min_range: 0  # Real ghosts were no more common close to the vehicle than farther away.
      # Below this a radar's object counts as standing, and most of those are walls and posts. At 2,
      # people on foot are lost. Whoever stands still, even a person, is left to the lidar.
      min_speed: 1
      # Most ghosts are brief. But so are many tracks of people, and each new id waits again: beyond
      # 0.2 s, about as much is lost of road users as of ghosts.
      min_age: 0.2
      # The stock limits start these two at 30 m, and a label's own limit beats a later general one.
      # So do those of a sorter's file that you have edited: `fleet-adapter check` lists them.
      by_label:
        ANIMAL: &at_any_speed {min_speed: 0, min_range: 0}
        HAZARD: *at_any_speed
      # No real drive at hand could test `min_existence` or `max_z`, so they are left unset.
    tracks: *near
