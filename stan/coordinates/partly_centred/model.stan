if (n_scales) {
  vector[size(shape)] width = inv_sqrt(squared_directions * prior_precision + stiffness);
  vector[size(shape)] steps = width .* (width .* pull + shape);
  shape = directions * steps;
  mixing += mixing_drift * steps;
  target += sum(log(width));
}
