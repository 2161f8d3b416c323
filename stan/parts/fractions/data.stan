// Log fractions are linear in the mixing. Rows are groups, then strata: model/fractions.py.
int<lower=1> n_rows, n_mixing;
int<lower=0> n_balance;
int<lower=0> n_normals;
matrix[n_normals, n_balance] whitening;
matrix[n_rows, n_classes] level_baseline, concentration;
array[n_classes] matrix[n_rows, n_mixing] level_basis;
int<lower=0> n_totals;
matrix[n_totals, n_rows] totals;
vector[n_totals] total_power;
