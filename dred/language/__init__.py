"""Language models as students. Nothing else in dred imports this package."""
