if (n_conditions) {
  matrix[n_conditions, n_pairs] pairs
      = halves[condition_halves[1], pair_blends[1]] .* halves[condition_halves[2], pair_blends[2]];
  weights = weights ./ (orderings * pairs * pair_to_class)[pt_pattern];
}
