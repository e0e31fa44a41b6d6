"""Matrix products in each precision."""
