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

/** A block of a vector, one column after another. `to_matrix` would lose the fast layout. */
matrix in_columns(vector x, int before, int n_rows, int n_columns) {
  matrix[n_rows, n_columns] columns;
  for (column in 1:n_columns) {
    columns[:, column] = x[(before + (column - 1) * n_rows + 1):(before + column * n_rows)];
  }
  return columns;
}
