// An event's scores are all high, middling or low, with equal odds: model/correlation.py.
int<lower=0, upper=1> uses_correlation;
vector[4 * uses_correlation] correlation_settings;  // unit, the prior's mean, margin, middle's gain
