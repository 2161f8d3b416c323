if (uses_ridge) {
  vector[n_flavors] log_shares = log(to_shares * to_vector(weights));
  matrix[n_bins, n_flavors] ratios = exp(log_ratios + each_times(to_log_ratios, shape));
  vector[n_flavors] log_weights = relaxation * log_shares;
  for (sweep in 1:n_sweeps) {
    row_vector[n_flavors] spread = (pooled ./ (ratios * exp(log_weights)))' * ratios;
    log_weights += relaxation * (log_shares - log_weights - log(spread'));
  }
  shape -= unbend * (log(ratios * exp(log_weights)) - tangent * sampled_mixing);
}
