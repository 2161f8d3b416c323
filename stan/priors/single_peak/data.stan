// One peak, anywhere: `unimodal` at a concentration of 0. model/priors/single_peak.py has the map.
int<lower=0, upper=1> uses_single_peak;
array[uses_single_peak] real gap_softness;
matrix[uses_single_peak * n_coefficients, n_flavors] is_gap;
array[uses_single_peak * n_flavors] matrix[n_coefficients, n_coefficients] to_levels;
matrix[uses_single_peak * n_coefficients, n_coefficients] from_levels, from_depths;
