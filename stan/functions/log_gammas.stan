/**
 * Logarithms g of variables with density exp(concentration * g), the shape of a Dirichlet before
 * its total is fixed. The map squeezes the long left tail that a tiny concentration gives.
 */
matrix log_gammas_lp(matrix x, data matrix concentration, data matrix squeeze, data real slope) {
  matrix[rows(x), cols(x)] tail = squeeze .* exp(-x);
  matrix[rows(x), cols(x)] logs = slope * x - tail;
  target += sum(concentration .* logs) + sum(log(slope + tail));
  return logs;
}
