// Standard normal coefficients: `gp`.
int<lower=0, upper=1> uses_standard_normal;
