// Class fractions and score curves, inferred together from counts of binned events.
// Every parameter is unconstrained and every prior is chosen by data, so this compiles once.
// Each prior and each change of coordinates has a folder, and a flag `uses_...` that is 0 unless given.
functions {
  #include functions/likelihood.stan
  #include functions/curves.stan
  #include functions/log_gammas.stan
}
data {
  int<lower=2> n_bins;
  int<lower=2> n_flavors;
  int<lower=2> n_classes;

  // Events, as described in functions/likelihood.stan.
  int<lower=1> n_patterns, n_halves, half_size, n_assignments, n_multisets;
  vector<lower=0>[n_patterns] counts;
  array[half_size, n_halves] int<lower=1, upper=n_bins + 1> half_bins;
  array[half_size, n_assignments] int<lower=1, upper=n_flavors> assignments;
  matrix[n_assignments, n_multisets] to_multiset;
  array[n_patterns] int<lower=1, upper=n_halves> left, right;
  array[n_multisets, n_multisets] int<lower=1, upper=n_classes> coupled_class;
  matrix[n_multisets, n_multisets] coupling_weight;
  matrix[n_classes, n_classes - 1] contrasts;

  // The log curve of each flavor is baseline + basis * coefficients.
  int<lower=1> n_coefficients;
  matrix[n_bins, n_flavors] baseline;
  array[n_flavors] matrix[n_bins, n_coefficients] basis;

  #include priors/learned_scale/data.stan
  #include priors/standard_normal/data.stan
  #include priors/gammas/data.stan
  #include priors/increments/data.stan
  #include priors/peak_average/data.stan
  #include coordinates/partly_centred/data.stan
  #include coordinates/ridge/data.stan
}
transformed data {
  // An odd event gains a ghost jet, in an extra bin that only the first flavor reaches.
  int has_ghost = max(half_bins[half_size]) > n_bins;
  matrix[n_bins + 1, n_bins] keep_bins = identity_matrix(n_bins + 1)[:, 1:n_bins];
  matrix[n_bins + 1, n_flavors] ghost = rep_matrix(0, n_bins + 1, n_flavors);
  ghost[n_bins + 1, 1] = 1;

  matrix[n_bins, n_bins] up_to;
  for (m in 1:n_bins) {
    for (k in 1:n_bins) {
      up_to[m, k] = k <= m;
    }
  }
  matrix[n_bins, n_bins] beyond = 1 - up_to;
}
parameters {
  vector[n_classes - 1] balance;
  matrix[n_coefficients, n_flavors] shape;
  vector[uses_learned_scale * n_flavors] log_scale;
  matrix[n_bins, uses_peak_average * n_flavors] peak_weight;
}
model {
  vector[n_classes] levels = contrasts * balance;
  matrix[n_coefficients, n_flavors] coefficients = shape;
  #include coordinates/partly_centred/model.stan
  #include coordinates/ridge/model.stan
  #include priors/learned_scale/model.stan
  #include priors/standard_normal/model.stan
  #include priors/gammas/model.stan
  #include priors/increments/model.stan

  // Flat Dirichlet on the fractions: only the Jacobian of the softmax.
  vector[n_classes] fractions = softmax(levels);
  target += sum(log(fractions));

  matrix[n_bins, n_flavors] curves = exp(baseline + expanded(basis, coefficients));
  #include priors/peak_average/model.stan
  matrix[n_bins + has_ghost, n_flavors] padded;
  if (has_ghost) {
    padded = keep_bins * normalised(curves) + ghost;
  } else {
    padded = normalised(curves);
  }

  matrix[n_multisets, n_multisets] coupling;
  for (multiset in 1:n_multisets) {
    coupling[:, multiset] = fractions[coupled_class[multiset]];
  }
  target += dot_product(counts, log(pattern_probabilities(
      padded, coupling_weight .* coupling, half_bins, assignments, to_multiset, left, right)));
}
