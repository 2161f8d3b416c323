if (n_scales) {
  target += -0.5 * dot_product(prior_precision, square(shape));
}
