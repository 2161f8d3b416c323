matrix[n_rows, n_classes] odds = exp(level_baseline + each_times(level_basis, mixing));
matrix[n_rows, n_classes] fractions = diag_pre_multiply(inv(odds * ones_vector(n_classes)), odds);
// Dirichlet, with the Jacobian of the softmax.
target += sum(concentration .* log(fractions));
if (n_totals) {
  target += sum(total_power' * log(totals * fractions));
}
if (n_normals) {
  target += -0.5 * dot_self(whitening * mixing[1:n_balance]);
}
if (n_mixing > n_balance) {
  target += -0.5 * dot_self(mixing[(n_balance + 1):n_mixing]);
}
if (n_rows > n_groups) {
  weights = fractions[1:n_groups];
} else {
  weights = fractions;
}
