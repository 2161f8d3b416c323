// The kernel of Eq. 7 of arXiv:2404.01387. A pattern is two halves. Each distinct half gets one
// number for each blend of flavors, and a pattern is a bilinear form in its halves.
// Whole-matrix operations keep the fast struct-of-arrays layout: check with
// `stanc --O1 --debug-mem-patterns` after any change. Pass variables, never expressions: --O1
// inlines a function, and then works an argument out at each of its uses.

/**
 * For each distinct half and each blend, the product of its jets' heights.
 *
 * @param heights    cells x blends
 * @param half_cells the cell of each jet (first index) of each distinct half
 */
matrix half_products(matrix heights, array[,] int half_cells) {
  matrix[size(half_cells[1]), cols(heights)] products = heights[half_cells[1]];
  for (jet in 2:size(half_cells)) {
    products = products .* heights[half_cells[jet]];
  }
  return products;
}

/**
 * Each group's left halves, times the matrix that couples two blends in that group.
 *
 * @param entries        the distinct entries of those matrices
 * @param first_left     where each group's halves begin, and one past the end
 * @param coupling_index for each second blend: the place in `entries`, by group and first blend
 */
matrix coupled(matrix lefts, vector entries, array[] int first_left, array[,] int coupling_index) {
  int n = cols(lefts);
  matrix[size(coupling_index[1]), n] coupling;
  for (blend in 1:n) {
    coupling[:, blend] = entries[coupling_index[blend]];
  }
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
