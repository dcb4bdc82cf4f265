_target_: dred.generators.basic.Editor
edits: 5
