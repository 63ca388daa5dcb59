double f(_Complex double *z) { return *z; }
