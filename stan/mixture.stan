// Class fractions and score curves, inferred together from counts of binned events.
// Every parameter is unconstrained and every prior is chosen by data, so this compiles once.
functions {
  #include functions/likelihood.stan
  #include functions/curves.stan
  #include functions/priors.stan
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
  int<lower=0, upper=1> gaussian, learn_scale, straighten, gamma, increments, mix_modes;

  // With learn_scale: the prior of the log scale, each coefficient's variance, and the scale's
  // power in each coordinate.
  vector[learn_scale * n_flavors] log_scale_mean;
  matrix[learn_scale * n_flavors, learn_scale * n_flavors] log_scale_precision;
  matrix[learn_scale * n_coefficients, learn_scale * n_flavors] learned_variance, fixed_variance;
  array[learn_scale * n_flavors] matrix[n_coefficients, n_flavors] uncentring;

  // With straighten: the map of model/ridge.py, for one jet.
  matrix[straighten * n_classes, straighten * n_flavors] content;
  array[straighten * n_flavors] matrix[n_coefficients, n_flavors * n_coefficients] directions;
  matrix[straighten * (n_classes - 1), straighten * n_flavors * n_coefficients] balance_drift;
  matrix[straighten * n_bins, straighten * n_flavors] responsibility;
  vector[straighten * n_bins] bend_at_mode;
  matrix[straighten * n_bins, straighten * n_bins] bend_filter;
  array[straighten * n_flavors] matrix[n_coefficients, n_bins] unbend;

  // With gamma or mix_modes: the Dirichlet over bins or over modes.
  matrix[(gamma || mix_modes) * n_bins, (gamma || mix_modes) * n_flavors] concentration, squeeze;
  real slope, log_total_mean, log_total_sd;

  // With increments.
  real softness;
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

  // The Jacobian of uncentring.
  row_vector[n_flavors] scale_power = zeros_row_vector(n_flavors);
  for (powers in uncentring) {
    scale_power += ones_row_vector(n_coefficients) * powers;
  }
}
parameters {
  vector[n_classes - 1] balance;
  matrix[n_coefficients, n_flavors] shape;
  vector[learn_scale * n_flavors] log_scale;
  matrix[mix_modes * n_bins, mix_modes * n_flavors] mode_weight;
}
model {
  vector[n_classes] levels = contrasts * balance;
  matrix[n_coefficients, n_flavors] coefficients = shape;
  if (learn_scale) {
    coefficients = shape .* exp(each_times(uncentring, log_scale));
    if (straighten) {
      vector[n_flavors * n_coefficients] steps = to_vector(coefficients);
      matrix[n_coefficients, n_flavors] unbent = each_times(directions, steps);
      matrix[n_bins, n_flavors] log_joint = baseline + expanded(basis, unbent)
          + ones_vector(n_bins) * ((levels + contrasts * (balance_drift * steps))' * content);
      vector[n_bins] bend = bend_filter * (log(exp(log_joint) * ones_vector(n_flavors))
          - (responsibility .* log_joint) * ones_vector(n_flavors) - bend_at_mode);
      coefficients = unbent - each_times(unbend, bend);
      levels = content * log(exp(log_joint)' * exp(-bend));
    }
    vector[n_flavors] offset_scale = log_scale - log_scale_mean;
    matrix[n_coefficients, n_flavors] variance
        = diag_post_multiply(learned_variance, exp(2 * log_scale)) + fixed_variance;
    target += -0.5 * dot_product(offset_scale, log_scale_precision * offset_scale)
              - 0.5 * sum(square(coefficients) ./ variance + log(variance)) + scale_power * log_scale;
  } else if (gaussian) {
    target += -0.5 * sum(square(shape));
  } else if (gamma) {
    coefficients = log_gammas_lp(shape, concentration, squeeze, slope);
    target += -sum(exp(coefficients));
  } else if (increments) {
    coefficients = half_normals_lp(shape, softness);
  }

  // Flat Dirichlet on the fractions: only the Jacobian of the softmax.
  vector[n_classes] fractions = softmax(levels);
  target += sum(log(fractions));

  matrix[n_bins, n_flavors] curves = exp(baseline + expanded(basis, coefficients));
  if (mix_modes) {
    // The weights do not depend on their total, so pin it: a free total makes a funnel.
    matrix[n_bins, n_flavors] weights
        = exp(log_gammas_lp(mode_weight, concentration, squeeze, slope));
    row_vector[n_flavors] log_total = log(ones_row_vector(n_bins) * weights);
    target += -0.5 * sum(square((log_total - log_total_mean) / log_total_sd))
              - n_bins * concentration[1, 1] * sum(log_total);
    curves = average_over_modes(curves, weights, up_to, beyond);
  }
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
