// Eq. 7 of arXiv:2404.01387 as it reads, event by event, with the gp prior non-centred.
data {
  int n_events, n_bins;
  array[n_events, 4] int bins;
  array[2] vector[n_bins] log_guides;
  matrix[n_bins, n_bins] kernel_root;
}
transformed data {
  array[6, 4] int ccbb = {{1, 1, 2, 2}, {1, 2, 1, 2}, {1, 2, 2, 1},
                          {2, 1, 1, 2}, {2, 1, 2, 1}, {2, 2, 1, 1}};
}
parameters {
  simplex[3] fractions;
  array[2] vector[n_bins] z;
}
transformed parameters {
  array[2] vector[n_bins] curves;
  for (flavor in 1:2) {
    curves[flavor] = softmax(log_guides[flavor] + kernel_root * z[flavor]);
  }
}
model {
  for (flavor in 1:2) {
    z[flavor] ~ std_normal();
  }
  for (n in 1:n_events) {
    vector[6] orders = zeros_vector(6);
    for (order in 1:6) {
      for (jet in 1:4) {
        orders[order] += log(curves[ccbb[order, jet], bins[n, jet]]);
      }
    }
    target += log_sum_exp([log(fractions[1]) + sum(log(curves[1, bins[n]])),
                           log(fractions[2]) + log_sum_exp(orders) - log(6),
                           log(fractions[3]) + sum(log(curves[2, bins[n]]))]);
  }
}
