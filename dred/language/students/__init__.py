"""Students that are language models. Importing them needs no extra; making one does."""
