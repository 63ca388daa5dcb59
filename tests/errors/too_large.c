char huge[1ULL << 40][1ULL << 40];
