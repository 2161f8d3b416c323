if (uses_ridge) {
  vector[n_flavors * n_coefficients] steps = to_vector(coefficients);
  matrix[n_coefficients, n_flavors] unbent = each_times(directions, steps);
  matrix[n_bins, n_flavors] log_joint = baseline + expanded(basis, unbent)
      + ones_vector(n_bins) * ((levels + contrasts * (balance_drift * steps))' * content);
  vector[n_bins] bend = bend_filter * (log(exp(log_joint) * ones_vector(n_flavors))
      - (responsibility .* log_joint) * ones_vector(n_flavors) - bend_at_mode);
  coefficients = unbent - each_times(unbend, bend);
  levels = content * log(exp(log_joint)' * exp(-bend));
}
