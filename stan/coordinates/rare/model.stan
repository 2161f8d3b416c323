if (n_rare) {
  vector[n_rare] linear = mixing[rare];
  vector[n_rare] softened = log1p_exp(linear);
  vector[n_rare] log_step = linear - softened;
  mixing += rare_places * (rare_log_unit + log(softened) + rare_squeeze .* log_step
                           + rare_growth .* softened - linear);
  target += sum(log(exp(log_step) .* (inv(softened) + rare_growth) + rare_squeeze .* exp(-softened)));
}
