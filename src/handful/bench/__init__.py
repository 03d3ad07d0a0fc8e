"""The two papers' tasks and experiments. Importing this does not load torch."""
