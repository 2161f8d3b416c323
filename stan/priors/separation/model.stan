if (n_gaps) {
  target += -0.5 * dot_self(log1p_exp(least_gaps - gap_weights * to_vector(curves)));
}
