_target_: dred.generators.interpolation.Interpolator
points: 6
interpolation: polar  # or linear
fixed_point: false
symmetries: ${oc.select:vae.training.symmetries,false}
