"""From texts to stored vectors, in this process or on a cluster."""
