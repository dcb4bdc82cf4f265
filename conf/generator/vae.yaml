# The model of your levels. The settings are for a VAE, where that is the model.
_target_: dred.generators.basic.like_data
points: 6  # levels decoded along the path between two training levels, ends included
interpolation: polar  # the path: polar moves along the sphere, unless |cos| > 0.955; or linear
fixed_point: false  # decode the mean, and not a sample
symmetries: ${oc.select:vae.training.symmetries,false}  # turn and mirror the training levels at random before they are encoded
