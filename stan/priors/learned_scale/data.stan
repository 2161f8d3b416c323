// Normal coefficients of variance learned * scale^2 + fixed, with log-normal scales: `adaptive`.
int<lower=0> n_scales;
vector[n_scales] log_scale_mean;
matrix[n_scales, n_scales] log_scale_precision;
vector[n_scales ? n_coefficients * n_flavors : 0] fixed_variance;
matrix[size(fixed_variance), n_scales] learned_variance;
