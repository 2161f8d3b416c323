if (uses_increments) {
  // Linear in the coordinate where the events pin a step, and exponential near 0.
  matrix[n_coefficients, n_flavors] softplus = log1p_exp(coefficients);
  target += sum(shape) - sum(softplus) - 0.5 * square(softness[1]) * sum(square(softplus));
  coefficients = softness[1] * softplus;
}
