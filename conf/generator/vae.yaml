_target_: dred.generators.interpolation.Interpolator
points: 6
interpolation: polar  # means move along the sphere, unless |cos| > 0.955; or linear
fixed_point: false  # decode the mean, and not a sample
symmetries: ${oc.select:vae.training.symmetries,false}
