// Class fractions and score curves, inferred together from counts of binned events.
// Every parameter is unconstrained and every prior is chosen by data, so this compiles once.
// Each part, prior and change of coordinates has a folder, and a flag or size that is 0 unless given.
functions {
  #include functions/likelihood.stan
  #include functions/curves.stan
  #include functions/log_gammas.stan
}
data {
  int<lower=1> n_bins, n_pt, n_flavors, n_classes, n_groups, n_coordinates;
  #include parts/correlation/data.stan

  // Events, as described in functions/likelihood.stan and model/halves.py.
  int<lower=1> n_patterns, n_halves, n_lefts, half_size, n_blends, n_entries;
  // Patterns of equal count share a logarithm, four at a time. The others come last.
  int<lower=0> n_fours;
  vector<lower=0>[n_fours] counts_of_fours;
  vector<lower=0>[n_patterns - 4 * n_fours] other_counts;
  array[half_size, n_halves] int half_cells;
  matrix[(1 + 2 * uses_correlation) * n_flavors, n_blends] blends;
  int<lower=0, upper=1> unblends;
  matrix[n_blends, unblends * n_blends] to_sums;
  array[n_lefts] int<lower=1, upper=n_halves> left_halves;
  array[n_groups + 1] int first_left;
  array[n_patterns] int<lower=1, upper=n_lefts> left;
  array[n_patterns] int<lower=1, upper=n_halves> right;
  matrix[n_classes, n_entries] to_entries;
  array[n_blends, n_groups * n_blends] int<lower=1, upper=n_groups * n_entries> coupling_index;
  // Further cells: merged ones, and that of the ghost jet which makes an odd event even.
  int<lower=0> n_extended;
  matrix[n_extended, n_pt * n_bins] merging;
  matrix[n_extended, n_blends] ghost;

  // The log curve of each flavor is baseline + basis * coefficients.
  int<lower=1> n_coefficients;
  matrix[n_pt * n_bins, n_flavors] baseline;
  array[n_flavors] matrix[n_pt * n_bins, n_coefficients] basis;

  #include parts/fractions/data.stan
  #include parts/pt/data.stan
  #include parts/conditions/data.stan
  #include priors/learned_scale/data.stan
  #include priors/standard_normal/data.stan
  #include priors/gammas/data.stan
  #include priors/increments/data.stan
  #include priors/peak_average/data.stan
  #include priors/single_peak/data.stan
  #include priors/separation/data.stan
  #include coordinates/transport/data.stan
  #include coordinates/rare/data.stan
  #include coordinates/partly_centred/data.stan
  #include coordinates/ridge/data.stan
}
transformed data {
  int n_cells = n_pt * n_bins;
  int n_columns = (1 + 2 * uses_correlation) * n_flavors;
  int before_shape = n_mixing + uses_correlation;
  int after_shape = before_shape + n_coefficients * n_flavors;
  matrix[rows(directions), rows(directions)] squared_directions = square(directions');

  array[n_columns] int flavor_of_side;
  for (column in 1:n_columns) {
    flavor_of_side[column] = (column - 1) % n_flavors + 1;
  }
  array[n_cells] int pt_of_cell;
  matrix[n_pt, n_cells] pooling = rep_matrix(0, n_pt, n_cells);
  matrix[n_cells, n_cells] up_to = rep_matrix(0, n_cells, n_cells);
  for (cell in 1:n_cells) {
    pt_of_cell[cell] = (cell - 1) %/% n_bins + 1;
    pooling[pt_of_cell[cell], cell] = 1;
    up_to[cell] = pooling[pt_of_cell[cell]];
  }
  matrix[n_cells, n_cells] beyond = 1 - up_to;
  matrix[n_cells, n_cells] to_middle = add_diag(up_to, -0.5);
}
parameters {
  vector[n_coordinates] free;
}
model {
  #include coordinates/transport/model.stan
  // The point's blocks are those of `Mixture.layout`.
  vector[n_mixing] mixing = point[1:n_mixing];
  vector[after_shape - before_shape] shape = point[(before_shape + 1):after_shape];
  #include priors/learned_scale/precision.stan
  #include coordinates/partly_centred/model.stan
  vector[n_mixing] sampled_mixing = mixing;
  #include coordinates/rare/model.stan
  matrix[n_groups, n_classes] weights;
  #include parts/fractions/model.stan
  #include coordinates/ridge/model.stan

  matrix[n_coefficients, n_flavors] coefficients = in_columns(shape, 0, n_coefficients, n_flavors);
  #include priors/learned_scale/model.stan
  #include priors/standard_normal/model.stan
  #include priors/gammas/model.stan
  #include priors/increments/model.stan
  #include priors/single_peak/model.stan
  matrix[n_cells, n_flavors] curves = exp(baseline + expanded(basis, coefficients));
  #include priors/peak_average/model.stan
  curves = curves .* inv(pooling * curves)[pt_of_cell];
  #include priors/separation/model.stan

  matrix[n_cells, n_columns] heights;
  #include parts/correlation/model.stan
  #include parts/pt/model.stan

  matrix[max(n_extended, n_cells), n_blends] blended;
  if (n_extended) {
    blended = merging * heights * blends + ghost;
  } else {
    blended = heights * blends;
  }
  matrix[n_halves, n_blends] halves = half_products(blended, half_cells);
  if (unblends) {
    halves = halves * to_sums;
  }
  #include parts/conditions/model.stan
  matrix[n_lefts, n_blends] uncoupled = halves[left_halves];
  vector[n_groups * n_entries] entries = to_vector(weights * to_entries);
  matrix[n_lefts, n_blends] lefts = coupled(uncoupled, entries, first_left, coupling_index);
  // Faster than rows_dot_product, whose reverse pass is not vectorised.
  vector[n_patterns] probabilities = (lefts[left] .* halves[right]) * ones_vector(n_blends);
  if (n_fours) {
    vector[2 * n_fours] twos
        = probabilities[1:(2 * n_fours)] .* probabilities[(2 * n_fours + 1):(4 * n_fours)];
    target += dot_product(counts_of_fours, log(twos[1:n_fours] .* twos[(n_fours + 1):(2 * n_fours)]));
  }
  if (size(other_counts)) {
    target += dot_product(other_counts, log(probabilities[(4 * n_fours + 1):n_patterns]));
  }
}
