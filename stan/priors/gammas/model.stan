if (uses_gammas) {
  coefficients = log_gammas_lp(shape, bin_concentration, bin_squeeze, bin_slope[1]);
  target += -sum(exp(coefficients));
}
