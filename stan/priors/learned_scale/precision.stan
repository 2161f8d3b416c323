vector[size(fixed_variance)] prior_precision;
if (n_scales) {
  vector[n_scales] log_scale = point[(after_shape + 1):(after_shape + n_scales)];
  vector[n_scales] offset_scale = log_scale - log_scale_mean;
  prior_precision = inv(learned_variance * exp(2 * log_scale) + fixed_variance);
  target += 0.5 * (sum(log(prior_precision))
                   - dot_product(offset_scale, log_scale_precision * offset_scale));
}
