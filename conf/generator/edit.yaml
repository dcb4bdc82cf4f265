_target_: dred.generators.basic.Editor
edits: 5  # random edits to each level
