"""The generation loop. Each step finds its work in the ledger, so any of them can resume."""
