vector[n_coordinates] point = free;
if (uses_root) {
  point = centre + root * free;
}
if (n_factors) {
  vector[n_factors] factors = tanh(factor_offset + to_factors * point);
  point += sheet * (factors[feature_factors[1]] .* factors[feature_factors[2]]
                   .* factors[feature_factors[3]]);
}
