// Steps that are standard normal, given the scales: model/approximation/partly_centred.py.
matrix[size(fixed_variance), size(fixed_variance)] directions;
vector[size(fixed_variance)] stiffness, pull;
matrix[n_mixing, size(fixed_variance)] mixing_drift;
