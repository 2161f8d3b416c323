vector[n_coordinates] point = free;
if (uses_root) {
  point = centre + root * free;
}
if (n_soft) {
  vector[n_factors] factors
      = tanh(factor_offset + to_factors * log1p_exp(soft_offset + to_soft * point));
  point += sheet * (factors[feature_factors[1]] .* factors[feature_factors[2]]
                   .* factors[feature_factors[3]]);
}
