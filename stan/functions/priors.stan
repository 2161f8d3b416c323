/** Half-normal variables of unit scale: linear in x where the data pin them, exponential near 0. */
matrix half_normals_lp(matrix x, data real softness) {
  matrix[rows(x), cols(x)] softplus = log1p_exp(x);
  target += sum(x) - sum(softplus) - 0.5 * square(softness) * sum(square(softplus));
  return softness * softplus;
}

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
