// Two Poisson components with uniform priors (arXiv:2112.11352), fitted to a histogram of counts.
// The two are alike here; the caller names the one with the larger rate "gluon".
data {
  int<lower=1> n_values;
  vector<lower=0>[n_values] values;
  vector<lower=0>[n_values] jets;
  real<lower=0> max_rate;
}
parameters {
  // Logits of the first weight and of the two rates over max_rate.
  vector[3] logits;
}
model {
  vector[2] rates = max_rate * inv_logit(logits[2:3]);
  logits ~ logistic(0, 1);
  target += dot_product(jets, log_sum_exp(
      log_inv_logit(logits[1]) + values * log(rates[1]) - rates[1],
      log1m_inv_logit(logits[1]) + values * log(rates[2]) - rates[2]));
}
