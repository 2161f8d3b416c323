// The average of the single-peaked curves, under Dirichlet weights for each peak: `unimodal`.
int<lower=0, upper=1> uses_peak_average;
matrix[n_bins, uses_peak_average * n_flavors] peak_concentration, peak_squeeze;
array[uses_peak_average] real peak_slope;
vector[2 * uses_peak_average] total_pin;  // the mean and spread of the weights' log total
