"""The only place a secret rests."""
