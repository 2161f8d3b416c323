if (uses_single_peak) {
  matrix[n_coefficients, n_flavors] softplus = log1p_exp(coefficients);
  target += sum(is_gap .* (coefficients - softplus));
  matrix[n_coefficients, n_flavors] spacings
      = is_gap .* (gap_softness[1] * softplus - coefficients) + coefficients;
  matrix[n_coefficients, n_flavors] levels = expanded(to_levels, spacings);
  coefficients = from_levels * levels + from_depths * abs(levels);
  target += -0.5 * sum(square(coefficients));
}
