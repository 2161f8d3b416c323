if (uses_ridge) {
  matrix[n_coefficients, n_flavors] unbent = in_columns(shape, 0, n_coefficients, n_flavors);
  matrix[n_bins, n_flavors] log_joint
      = baseline + expanded(basis, unbent) + ones_vector(n_bins) * (mixing' * to_flavors);
  vector[n_bins] bend = bend_filter * (log(exp(log_joint) * ones_vector(n_flavors))
      - (responsibility .* log_joint) * ones_vector(n_flavors) - bend_at_mode);
  shape -= unbend * bend;
  mixing = to_flavors * log(exp(log_joint)' * exp(-bend));
}
