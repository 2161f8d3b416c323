// What is taken as given, the jets' pT and a preselection, is the same kernel on merged cells.
int<lower=0> n_conditions;
int<lower=0> n_pt_patterns;
int<lower=0> n_pairs;
array[2, n_conditions] int condition_halves;
array[2, n_pairs] int pair_blends;
matrix[n_pairs, n_classes] pair_to_class;
matrix[n_pt_patterns, n_conditions] orderings;
array[n_conditions ? n_groups : 0] int pt_pattern;
