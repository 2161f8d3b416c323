if (uses_peak_average) {
  // The weights do not depend on their total, so pin it: a free total makes a funnel.
  matrix[n_bins, n_flavors] peak_coordinates = in_columns(point, after_shape, n_bins, n_flavors);
  matrix[n_bins, n_flavors] peak_weights
      = exp(log_gammas_lp(peak_coordinates, peak_concentration, peak_squeeze, peak_slope[1]));
  row_vector[n_flavors] log_total = log(ones_row_vector(n_bins) * peak_weights);
  target += -0.5 * sum(square((log_total - total_pin[1]) / total_pin[2]))
            - n_bins * peak_concentration[1, 1] * sum(log_total);

  // With S the running sum of the steps, bin m has height exp(-|S[m] - S[k]|) under peak k. That
  // factorises on each side of the peak, and so far the curves are exp(S).
  matrix[n_bins, n_flavors] fall = inv(curves);
  matrix[n_bins, n_flavors] share
      = peak_weights ./ (fall .* (up_to * curves) + curves .* (beyond * fall));
  curves = fall .* (up_to * (share .* curves)) + curves .* (beyond * (share .* fall));
}
