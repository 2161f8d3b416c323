if (uses_correlation) {
  real coordinate = point[n_mixing + 1];
  real squared_strength = correlation_settings[1] * log1p_exp(coordinate);
  target += log_inv_logit(coordinate) - squared_strength / correlation_settings[2];

  real margin = correlation_settings[3];
  matrix[n_cells, n_flavors] lean
      = tanh(sqrt(squared_strength) * logit(margin + (1 - 2 * margin) * (to_middle * curves)));
  matrix[n_cells, n_flavors] mean_lean = (pooling * (curves .* lean))[pt_of_cell];
  matrix[n_cells, n_flavors] sway = curves .* (lean - mean_lean) ./ (1 + abs(mean_lean));
  heights[:, 1:n_flavors] = curves + sway;
  heights[:, (n_flavors + 1):(2 * n_flavors)] = curves - sway;
} else {
  heights = curves;
}
