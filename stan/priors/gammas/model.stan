if (uses_gammas) {
  coefficients = log_gammas_lp(coefficients, bin_concentration, bin_squeeze, bin_slope[1]);
  target += -sum(bin_unit .* exp(coefficients));
}
