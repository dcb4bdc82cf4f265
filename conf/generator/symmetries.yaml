_target_: dred.generators.basic.Symmetries
