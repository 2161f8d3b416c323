if (uses_standard_normal) {
  target += -0.5 * sum(square(shape));
}
