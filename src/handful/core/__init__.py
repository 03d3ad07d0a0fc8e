"""The types and plumbing that every layer shares. Nothing here imports torch or another folder."""
