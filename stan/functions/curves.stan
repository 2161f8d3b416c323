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
