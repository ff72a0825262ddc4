"""Connected projects: their stored records, and connect, disconnect and relabel."""
