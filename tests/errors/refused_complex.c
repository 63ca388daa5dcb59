double f(_Complex int *z) { return z[0] / z[1]; }
