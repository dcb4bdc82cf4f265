# The model of your levels. The settings are for a VAE, where that is the model.
_target_: dred.generators.basic.like_data
points: 6
interpolation: polar  # means move along the sphere, unless |cos| > 0.955; or linear
fixed_point: false  # decode the mean, and not a sample
symmetries: ${oc.select:vae.training.symmetries,false}
