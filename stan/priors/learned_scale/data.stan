// Normal coefficients of variance learned * scale^2 + fixed, with log-normal scales: `adaptive`.
int<lower=0, upper=1> uses_learned_scale;
vector[uses_learned_scale * n_flavors] log_scale_mean;
matrix[size(log_scale_mean), size(log_scale_mean)] log_scale_precision;
matrix[n_coefficients, size(log_scale_mean)] learned_variance, fixed_variance;
