"""True curves, simulation, readers and binning: everything that ends in binned events."""
