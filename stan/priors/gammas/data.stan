// Independent gamma variables, whose shares are a Dirichlet over the bins: `dirichlet`.
int<lower=0, upper=1> uses_gammas;
matrix[n_bins, uses_gammas * n_flavors] bin_concentration, bin_unit, bin_squeeze;
array[uses_gammas] real bin_slope;
