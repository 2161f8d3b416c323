/**
 * Probability of each pattern, for one ordering of its jets (Eq. 7 of arXiv:2404.01387).
 *
 * A pattern is two halves. Each distinct half gets one number for each multiset of flavors, and
 * a pattern is a bilinear form in its halves. Whole-matrix operations keep the fast
 * struct-of-arrays layout: check with `stanc --O1 --debug-mem-patterns` after any change.
 *
 * @param curves      bins x flavors
 * @param coupling    multisets x multisets: fraction / assignments of the class that two make
 * @param half_bins   the bin of each jet (first index) of each distinct half
 * @param assignments the flavor of each jet (first index) in each ordered assignment
 * @param to_multiset assignments x multisets, 1 where the assignment spells the multiset
 * @param left, right the two halves of each pattern
 */
vector pattern_probabilities(matrix curves, matrix coupling, array[,] int half_bins,
                             array[,] int assignments, data matrix to_multiset,
                             array[] int left, array[] int right) {
  matrix[size(half_bins[1]), rows(to_multiset)] products = curves[half_bins[1], assignments[1]];
  for (jet in 2:size(half_bins)) {
    products = products .* curves[half_bins[jet], assignments[jet]];
  }
  matrix[rows(products), cols(to_multiset)] halves = products * to_multiset;
  // Faster than rows_dot_product, whose reverse pass is not vectorised.
  return ((halves * coupling)[left] .* halves[right]) * ones_vector(cols(halves));
}
