// From nearly standard normal coordinates: model/approximation/transport.py and sheet.py.
int<lower=0, upper=1> uses_root;
vector[uses_root * n_coordinates] centre;
matrix[n_coordinates, uses_root * n_coordinates] root;
int<lower=0> n_factors;
int<lower=0> n_features;
matrix[n_factors, n_coordinates] to_factors;
vector[n_factors] factor_offset;
array[3, n_features] int feature_factors;
matrix[n_coordinates, n_features] sheet;
