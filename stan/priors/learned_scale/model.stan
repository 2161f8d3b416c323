if (uses_learned_scale) {
  vector[n_flavors] offset_scale = log_scale - log_scale_mean;
  matrix[n_coefficients, n_flavors] variance
      = diag_post_multiply(learned_variance, exp(2 * log_scale)) + fixed_variance;
  target += -0.5 * dot_product(offset_scale, log_scale_precision * offset_scale)
            - 0.5 * sum(square(coefficients) ./ variance + log(variance));
}
