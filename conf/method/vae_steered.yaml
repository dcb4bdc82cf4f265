# @package teacher
# VAE-DRED whose interpolations start at the levels of highest regret.
built_in: vae_steered
