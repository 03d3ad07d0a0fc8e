"""How scores become a decision."""
