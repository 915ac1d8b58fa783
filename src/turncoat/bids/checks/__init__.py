"""What is unusual about an auction, a bidder or a pair, beside its peers."""
