// A rare class's odds are linear in their coordinate, down to a short tail: model/rare.py.
int<lower=0> n_rare;
array[n_rare] int rare;
vector[n_rare] rare_log_unit, rare_squeeze, rare_growth;
matrix[n_mixing, n_rare] rare_places;
