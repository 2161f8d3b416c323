// Half-normal steps between neighbouring bins: `point` and `unimodal`.
int<lower=0, upper=1> uses_increments;
array[uses_increments] real softness;
