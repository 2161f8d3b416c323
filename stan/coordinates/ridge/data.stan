// Straightens the ridge of one jet, with a Jacobian of 1: model/approximation/ridge.py.
int<lower=0, upper=1> uses_ridge;
matrix[n_classes - 1, uses_ridge * n_flavors] to_flavors;
matrix[n_bins, uses_ridge * n_flavors] responsibility;
vector[uses_ridge * n_bins] bend_at_mode;
matrix[n_bins, uses_ridge * n_bins] bend_filter;
matrix[n_coefficients * n_flavors, uses_ridge * n_bins] unbend;
