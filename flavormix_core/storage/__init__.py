"""Arrays as bytes, and the cache that keeps them."""
