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
  int<lower=1> n_patterns, n_halves, n_lefts, half_size, n_assignments, n_multisets;
  vector<lower=0>[n_patterns] counts;
  array[half_size, n_halves] int half_cells;
  array[half_size, n_assignments] int assignments;
  matrix[n_assignments, n_multisets] to_multiset;
  array[n_lefts] int<lower=1, upper=n_halves> left_halves;
  array[n_groups + 1] int first_left;
  array[n_patterns] int<lower=1, upper=n_lefts> left;
  array[n_patterns] int<lower=1, upper=n_halves> right;
  array[n_multisets, n_multisets] int<lower=1, upper=n_classes> coupled_class;
  matrix[n_multisets, n_multisets] coupling_weight;
  // Further cells: merged ones, and that of the ghost jet which makes an odd event even.
  int<lower=0> n_extended;
  matrix[n_extended, n_pt * n_bins] merging;
  matrix[n_extended, (1 + 2 * uses_correlation) * n_flavors] ghost;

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

  array[n_multisets, n_groups * n_multisets] int coupling_index;
  matrix[n_groups * n_multisets, n_multisets] stacked_weight;
  for (group in 1:n_groups) {
    for (first in 1:n_multisets) {
      int place = (group - 1) * n_multisets + first;
      stacked_weight[place] = coupling_weight[first];
      for (second in 1:n_multisets) {
        coupling_index[second, place] = (coupled_class[first, second] - 1) * n_groups + group;
      }
    }
  }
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
  #include coordinates/ridge/model.stan
  #include coordinates/rare/model.stan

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

  matrix[n_groups, n_classes] weights;
  #include parts/fractions/model.stan
  matrix[n_cells, n_columns] heights;
  #include parts/correlation/model.stan
  #include parts/pt/model.stan

  matrix[n_halves, n_multisets] halves;
  if (n_extended) {
    matrix[n_extended, n_columns] extended = merging * heights + ghost;
    halves = half_sums(extended, half_cells, assignments, to_multiset);
  } else {
    halves = half_sums(heights, half_cells, assignments, to_multiset);
  }
  #include parts/conditions/model.stan
  matrix[n_lefts, n_multisets] uncoupled = halves[left_halves];
  matrix[n_lefts, n_multisets] lefts
      = coupled(uncoupled, weights, first_left, coupling_index, stacked_weight);
  // Faster than rows_dot_product, whose reverse pass is not vectorised.
  target += dot_product(counts, log((lefts[left] .* halves[right]) * ones_vector(n_multisets)));
}
