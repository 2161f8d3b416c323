// The kernel of Eq. 7 of arXiv:2404.01387. A pattern is two halves. Each distinct half gets one
// number for each multiset of flavors, and a pattern is a bilinear form in its halves.
// Whole-matrix operations keep the fast struct-of-arrays layout: check with
// `stanc --O1 --debug-mem-patterns` after any change. Pass variables, never expressions: --O1
// inlines a function, and then works an argument out at each of its uses.

/**
 * For each distinct half and each multiset, the sum over assignments of the product of heights.
 *
 * @param heights     cells x flavors
 * @param half_cells  the cell of each jet (first index) of each distinct half
 * @param assignments the flavor of each jet (first index) in each ordered assignment
 * @param to_multiset assignments x multisets, 1 where the assignment spells the multiset
 */
matrix half_sums(matrix heights, array[,] int half_cells, array[,] int assignments,
                 data matrix to_multiset) {
  matrix[size(half_cells[1]), rows(to_multiset)] products = heights[half_cells[1], assignments[1]];
  for (jet in 2:size(half_cells)) {
    products = products .* heights[half_cells[jet], assignments[jet]];
  }
  return products * to_multiset;
}

/**
 * Each group's left halves, times the matrix that gives two multisets the weight of their class.
 *
 * @param weights         groups x classes
 * @param first_left      where each group's halves begin, and one past the end
 * @param coupling_index  for each second multiset: the place in `weights`, by group and first one
 * @param coupling_weight in the same order: 1 / assignments, or 0 where two make no listed class
 */
matrix coupled(matrix lefts, matrix weights, array[] int first_left, array[,] int coupling_index,
               data matrix coupling_weight) {
  int n = cols(lefts);
  vector[num_elements(weights)] flat = to_vector(weights);
  matrix[rows(coupling_weight), n] coupling;
  for (multiset in 1:n) {
    coupling[:, multiset] = flat[coupling_index[multiset]];
  }
  coupling = coupling_weight .* coupling;
  if (size(first_left) == 2) {
    return lefts * coupling;
  }
  matrix[rows(lefts), n] products;
  for (group in 1:(size(first_left) - 1)) {
    products[first_left[group]:(first_left[group + 1] - 1)]
        = lefts[first_left[group]:(first_left[group + 1] - 1)]
          * coupling[((group - 1) * n + 1):(group * n)];
  }
  return products;
}
