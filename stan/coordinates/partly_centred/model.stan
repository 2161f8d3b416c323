if (uses_learned_scale) {
  coefficients = shape .* exp(each_times(uncentring, log_scale));
  target += dot_product(jacobian_power, log_scale);
}
