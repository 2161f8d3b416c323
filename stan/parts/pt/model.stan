if (uses_pt) {
  heights = heights .* exp(tilt_baseline + each_times(tilt_basis, mixing))[pt_of_cell, flavor_of_side];
}
