_target_: dred.generators.basic.RandomLevels
