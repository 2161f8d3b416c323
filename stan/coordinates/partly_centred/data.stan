// Each coordinate grows with the scales, to these powers: model/approximation/partly_centred.py.
array[size(log_scale_mean)] matrix[n_coefficients, n_flavors] uncentring;
vector[size(log_scale_mean)] jacobian_power;
