if (uses_correlation) {
  real coordinate = point[n_mixing + 1];
  real squared_strength = correlation_settings[1] * log1p_exp(coordinate);
  target += log_inv_logit(coordinate) - squared_strength / correlation_settings[2];

  real margin = correlation_settings[3];
  matrix[n_cells, n_flavors] high_odds
      = exp(sqrt(squared_strength) * logit(margin + (1 - 2 * margin) * (to_middle * curves)));
  matrix[n_cells, n_flavors] low_odds = inv(high_odds);
  real middle = 1 + correlation_settings[4] * squared_strength;
  matrix[n_cells, n_flavors] thirds = 3 * curves ./ (high_odds + low_odds + middle);
  matrix[n_cells, n_flavors] high = thirds .* high_odds - curves;
  matrix[n_cells, n_flavors] low = thirds .* low_odds - curves;
  matrix[n_pt, n_flavors] of_high = pooling * high;
  matrix[n_pt, n_flavors] of_low = pooling * low;
  matrix[n_pt, n_flavors] room = 1 + 0.5 * (abs(of_high) + abs(of_low) + abs(of_high + of_low));
  matrix[n_cells, n_flavors] shrink = inv(room)[pt_of_cell];
  high = (high - curves .* of_high[pt_of_cell]) .* shrink;
  low = (low - curves .* of_low[pt_of_cell]) .* shrink;
  heights[:, 1:n_flavors] = curves + high;
  heights[:, (n_flavors + 1):(2 * n_flavors)] = curves - high - low;
  heights[:, (2 * n_flavors + 1):(3 * n_flavors)] = curves + low;
} else {
  heights = curves;
}
