_target_: dred.generators.basic.SimpleLevels
