// Flavors may not merge: model/separation.py.
int<lower=0> n_gaps;
matrix[n_gaps, n_pt * n_bins * n_flavors] gap_weights;
vector[n_gaps] least_gaps, steepest;
