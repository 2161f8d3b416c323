// From nearly standard normal coordinates, with a constant Jacobian: model/approximation/transport.py.
int<lower=0, upper=1> uses_root;
vector[uses_root * n_coordinates] centre;
matrix[n_coordinates, uses_root * n_coordinates] root;
int<lower=0> n_soft;
int<lower=0> n_factors;
int<lower=0> n_features;
matrix[n_soft, n_coordinates] to_soft;
vector[n_soft] soft_offset;
matrix[n_factors, n_soft] to_factors;
vector[n_factors] factor_offset;
array[3, n_features] int feature_factors;
matrix[n_coordinates, n_features] sheet;
