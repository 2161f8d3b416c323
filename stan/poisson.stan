// Two Poisson components with uniform priors (arXiv:2112.11352), fitted to a histogram of counts.
// The two are alike here; the caller names the one with the larger rate "gluon".
data {
  int<lower=1> n_values;
  vector<lower=0>[n_values] values;
  vector<lower=0>[n_values] jets;
  real<lower=0> max_rate;
  int<lower=3, upper=3> n_coordinates;
  #include coordinates/transport/data.stan
}
parameters {
  vector[n_coordinates] free;
}
model {
  // The point holds the logits of the first weight and of the two rates over max_rate.
  #include coordinates/transport/model.stan
  vector[2] rates = max_rate * inv_logit(point[2:3]);
  point ~ logistic(0, 1);
  target += dot_product(jets, log_sum_exp(
      log_inv_logit(point[1]) + values * log(rates[1]) - rates[1],
      log1m_inv_logit(point[1]) + values * log(rates[2]) - rates[2]));
}
