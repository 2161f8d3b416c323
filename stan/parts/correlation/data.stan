// An event's scores are all high or all low, with equal odds: model/correlation.py.
int<lower=0, upper=1> uses_correlation;
vector[3 * uses_correlation] correlation_settings;  // unit, the prior's mean, and margin
