// Curves in bins of pT. The tilts say which of an event's jets is likelier to be which flavor.
int<lower=0, upper=1> uses_pt;
matrix[n_pt, uses_pt * n_flavors] tilt_baseline;
array[uses_pt * n_flavors] matrix[n_pt, n_mixing] tilt_basis;
