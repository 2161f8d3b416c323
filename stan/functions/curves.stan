/** Each flavor's coefficients, as deformations of its log heights. */
matrix expanded(data array[] matrix basis, matrix coefficients) {
  matrix[rows(basis[1]), size(basis)] log_heights;
  for (flavor in 1:size(basis)) {
    log_heights[:, flavor] = basis[flavor] * coefficients[:, flavor];
  }
  return log_heights;
}

/** One column for each flavor's matrix, times the same vector. */
matrix each_times(data array[] matrix maps, vector x) {
  matrix[rows(maps[1]), size(maps)] columns;
  for (flavor in 1:size(maps)) {
    columns[:, flavor] = maps[flavor] * x;
  }
  return columns;
}

/** Scale each column to sum to 1. */
matrix normalised(matrix heights) {
  return diag_post_multiply(heights, inv(ones_row_vector(rows(heights)) * heights));
}

/**
 * Average of the strictly unimodal curves, one for each mode, of each column.
 *
 * Under mode k, bin m has height exp(-|S[m] - S[k]|), which factorises on each side of the mode.
 *
 * @param rise    exp(S), where S is the running sum of the increments
 * @param weights the weight of each mode
 * @param up_to   lower triangle of ones; `beyond` is the rest
 */
matrix average_over_modes(matrix rise, matrix weights, data matrix up_to, data matrix beyond) {
  matrix[rows(rise), cols(rise)] fall = inv(rise);
  matrix[rows(rise), cols(rise)] share
      = weights ./ (fall .* (up_to * rise) + rise .* (beyond * fall));
  return fall .* (up_to * (share .* rise)) + rise .* (beyond * (share .* fall));
}
