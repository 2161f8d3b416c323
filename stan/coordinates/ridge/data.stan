// Straightens the ridge of the pooled curve, with a Jacobian of 1: model/ridge.py.
int<lower=0, upper=1> uses_ridge;
int<lower=0> n_sweeps;
vector[uses_ridge * n_bins] pooled;
matrix[uses_ridge * n_flavors, n_groups * n_classes] to_shares;
matrix[size(pooled), n_flavors] log_ratios;
array[n_flavors] matrix[size(pooled), n_coefficients * n_flavors] to_log_ratios;
matrix[uses_ridge * n_flavors, n_flavors] relaxation;
matrix[size(pooled), n_mixing] tangent;
matrix[n_coefficients * n_flavors, size(pooled)] unbend;
