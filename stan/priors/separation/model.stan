if (n_gaps) {
  vector[n_gaps] depth = least_gaps - gap_weights * to_vector(curves);
  target += 0.5 * (dot_self(log1p_exp(depth - steepest)) - dot_self(log1p_exp(depth)));
}
