if (uses_standard_normal) {
  target += -0.5 * dot_self(shape);
}
